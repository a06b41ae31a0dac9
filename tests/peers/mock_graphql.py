"""Answers GraphQL documents from dicts, for mock_github.py."""

import graphql


class Refused(Exception):
    kind = "UNPROCESSABLE"


class Forbidden(Refused):
    kind = "FORBIDDEN"


def page(items, arguments):
    """Like GitHub, it gives at most 100 at once."""
    size = arguments.get("first") or arguments.get("last") or 100
    if size > 100:
        raise Refused("Requesting over 100 records on a connection exceeds the limit.")
    start = max(len(items) - size, 0) if "last" in arguments else int(arguments.get("after") or 0)
    info = {"hasNextPage": start + size < len(items), "endCursor": str(start + size)}
    return {"nodes": items[start : start + size], "pageInfo": info, "totalCount": len(items)}


class Query:
    """In the data, a list is a connection, a tuple is a plain list, and a function takes arguments."""

    def __init__(self, request):
        self.document = graphql.parse(request["query"])
        definitions = self.document.definitions
        self.variables = request.get("variables") or {}
        self.fragments = {it.name.value: it for it in definitions if it.kind == "fragment_definition"}
        self.operation = next(it for it in definitions if it.kind == "operation_definition")
        self.name = self.operation.name.value if self.operation.name else ""
        self.errors = []

    def mistakes(self, schema):
        """What the schema has against the document and its variables."""
        errors = graphql.validate(schema, self.document)
        values = graphql.get_variable_values(
            schema, self.operation.variable_definitions or (), self.variables
        )
        return [error.message for error in errors + (values if isinstance(values, list) else [])]

    def select(self, source, selections, path=()):
        result = {}
        for node in selections.selections:
            if node.kind == "field":
                key = (node.alias or node.name).value
                result[key] = self.field(source, node, (*path, key))
                continue
            fragment = self.fragments[node.name.value] if node.kind == "fragment_spread" else node
            wanted = fragment.type_condition.name.value
            if source.get("__typename", wanted) == wanted:
                result.update(self.select(source, fragment.selection_set, path))
        return result

    def field(self, source, node, path):
        read = graphql.value_from_ast_untyped
        given = {it.name.value: read(it.value, self.variables) for it in node.arguments or ()}
        arguments = {name: value for name, value in given.items() if value is not graphql.Undefined}
        value = source.get(node.name.value)
        try:
            value = value(**arguments) if callable(value) else value
            if isinstance(value, list) and node.name.value not in ("nodes", "fields"):
                value = page(value, arguments)
        except Refused as refusal:
            value = refusal
        return self.complete(value, node, path)

    def complete(self, value, node, path):
        """A refusal becomes a null and an error, also as one item of a list."""
        if isinstance(value, Refused):
            self.errors.append({"type": value.kind, "message": str(value), "path": path})
            return None
        if value is None or node.selection_set is None:
            return value
        if isinstance(value, list | tuple):
            return [self.complete(item, node, (*path, index)) for index, item in enumerate(value)]
        return self.select(value, node.selection_set, path)
