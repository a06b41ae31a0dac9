"""Takes one job from launch to landing with the official MCP SDK, and prints what it saw as JSON."""

import json
import os

import anyio
import jsonschema
from mcp import Client, StdioServerParameters


async def main():
    server = StdioServerParameters(command="mission", args=["mcp"], env=dict(os.environ))
    async with Client(server) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        for tool in tools.values():
            jsonschema.Draft202012Validator.check_schema(tool.input_schema)

        async def call(tool, **arguments):
            jsonschema.validate(arguments, tools[tool].input_schema)
            result = await client.call_tool(tool, arguments)
            return {"error": result.is_error, "text": result.content[0].text, "json": result.structured_content}

        await call("mc_launch", name="sdk", prompt="touch made", touchSet=["made"], placement="session")
        seen = {
            "tools": list(tools),
            "wait": await call("mc_wait", names=["sdk"], timeout="1m"),
            "land": await call("mc_land", names=["sdk"], wait=True),
            "missing": await call("mc_status", name="ghost"),
        }
    print(json.dumps(seen))


anyio.run(main)
