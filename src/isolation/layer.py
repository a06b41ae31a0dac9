"""Builds a virtualenv that borrows this interpreter's packages, with the checkout replaced by a worktree.

The interpreter to borrow from runs this script, with one argument: a request as JSON. Running it again
refreshes what is borrowed, and keeps what was installed into the layer. It needs Python 3.8.
"""

import sys

# `python -c` puts the project's folder first, where its modules could hide the standard library's.
sys.path[:] = [entry for entry in sys.path if entry]

import json  # noqa: E402
import os  # noqa: E402
import re  # noqa: E402
import shlex  # noqa: E402
import shutil  # noqa: E402
import site  # noqa: E402
import sysconfig  # noqa: E402
import traceback  # noqa: E402
import urllib.parse  # noqa: E402
import venv  # noqa: E402
from pathlib import Path  # noqa: E402

NOT_NEEDED = 10
FAILED = 11
# Python reads .pth files in order, so the layer's own installs come before all that is borrowed.
PTH_PREFIX = "zzz-borrowed-"

request = json.loads(sys.argv[1])
worktree = request["worktree"]
layer = Path(request["layer"])


def read(path):
    return path.read_text(encoding="utf-8", errors="surrogateescape")


def write(path, text):
    path.write_text(text, encoding="utf-8", errors="surrogateescape")


def redirect(text):
    """Replaces the checkout's path, except where it leads into the worktree or the borrowed environment."""
    exempt = [worktree, sys.prefix] if sys.prefix != sys.base_prefix else [worktree]
    folders = sorted(exempt + request["checkouts"], key=len, reverse=True)
    pattern = r"(?<![\w./-])(" + "|".join(map(re.escape, folders)) + r")(?![\w.-])"
    return re.sub(pattern, lambda found: found[1] if found[1] in exempt else worktree, text)


def redirect_path(path):
    """The worktree's twin of a path in the checkout, or None."""
    real = os.path.realpath(path)
    redirected = redirect(real)
    return None if redirected == real else Path(redirected)


class Borrowed:
    """One site-packages folder, as the layer sees it."""

    def __init__(self, folder):
        self.folder = folder
        self.leads_to_checkout = False
        self.pth_files = {}
        # Rewritten modules, and links to the worktree, that stand before the originals.
        self.modules = {}
        self.links = {}
        # Copies of the project's own code, which the tests must not find.
        self.hidden = set()
        for entry in sorted(folder.iterdir()):
            self.inspect(entry)

    def inspect(self, entry):
        if entry.is_symlink() and redirect_path(entry):
            self.links[entry.name] = redirect_path(entry)
            self.hidden.add(entry.name)
            self.leads_to_checkout = True
        elif entry.suffix == ".pth" and entry.is_file():
            self.pth_files[entry.name] = "\n".join(map(self.pth_line, read(entry).splitlines()))
        elif entry.suffix == ".py" and entry.name.startswith("_") and entry.is_file():
            # Build backends name the finders of their editable installs so.
            text = read(entry)
            if redirect(text) != text:
                self.modules[entry.name] = redirect(text)
                self.leads_to_checkout = True
        elif (entry / "direct_url.json").is_file():
            self.inspect_local_install(entry)

    def pth_line(self, line):
        if line.startswith(("import ", "import\t")):
            self.leads_to_checkout |= redirect(line) != line
            # The lines for namespace packages look up the folder that they stand in.
            return redirect(line).replace("sys._getframe(1).f_locals['sitedir']", repr(str(self.folder)))
        if not line.strip() or line.startswith("#"):
            return line
        path = self.folder / line.rstrip()
        self.leads_to_checkout |= redirect_path(path) is not None
        return str(redirect_path(path) or path)

    def inspect_local_install(self, metadata):
        """`pip install .` leaves a copy of the code. The worktree's sources take its place."""
        origin = json.loads(read(metadata / "direct_url.json"))
        if "dir_info" not in origin or origin["dir_info"].get("editable"):
            return
        project = redirect_path(urllib.parse.unquote(urllib.parse.urlparse(origin["url"]).path))
        if project:
            names = {re.split("[/,]", line)[0] for line in read(metadata / "RECORD").splitlines()}
            self.hidden |= names - {metadata.name, ".."}
            sources = project / "src" if (project / "src").is_dir() else project
            self.pth_files[metadata.name + ".pth"] = str(sources)
            self.leads_to_checkout = True

    def add_to(self, packages, front):
        """`front` becomes a folder on the path that stands before the original, or in its place."""
        front.mkdir()
        for name, text in self.modules.items():
            write(front / name, text)
        for name, target in self.links.items():
            (front / name).symlink_to(target)
        if self.hidden:
            for entry in self.folder.iterdir():
                if entry.name not in self.hidden and entry.name not in self.modules:
                    (front / entry.name).symlink_to(entry)
        folders = [front] if self.hidden else [front, self.folder]
        write(packages / f"{PTH_PREFIX}{front.name}-0.pth", "".join(f"{folder}\n" for folder in folders))
        for name, text in self.pth_files.items():
            write(packages / f"{PTH_PREFIX}{front.name}-1-{name}", text + "\n")


def site_folders():
    """This interpreter's site-packages folders, in the order in which it searches them."""
    known = {*site.getsitepackages(), site.getusersitepackages()}
    return [Path(entry) for entry in sys.path if entry in known and os.path.isdir(entry)]


def is_own_script(path, in_virtualenv):
    """Whether a program is a script that names this interpreter."""
    with open(path, "rb") as file:
        lines = file.read(1024).decode(errors="replace").splitlines()[:2]
    if not lines or not lines[0].startswith("#!"):
        return False
    # Where the interpreter's path is long or has a space, pip and uv start it through sh.
    if lines[-1].startswith("'''exec'"):
        return in_virtualenv or os.path.dirname(sys.executable) in lines[-1]
    interpreter = (lines[0][2:].split() or [""])[0]
    if in_virtualenv:
        return "python" in os.path.basename(interpreter)
    return os.path.realpath(interpreter) == os.path.realpath(sys.executable)


def shebang(python):
    if len(str(python)) < 125 and not re.search(r"\s", str(python)):
        return f"#!{python}\n"
    return f"#!/bin/sh\n'''exec' {shlex.quote(str(python))} \"$0\" \"$@\"\n' '''\n"


def borrow_programs():
    """Copies the scripts so that the layer runs them. What the layer already has stays."""
    in_virtualenv = sys.prefix != sys.base_prefix
    own = Path(sys.executable).parent
    folders = [own, Path(sysconfig.get_path("scripts"))]
    if site.ENABLE_USER_SITE:
        folders.insert(0, Path(site.getuserbase()) / "bin")
    # Other programs stay on PATH where they are, unless that is in the checkout.
    links_the_rest = in_virtualenv or redirect_path(own) is not None
    for folder in filter(Path.is_dir, folders):
        for program in folder.iterdir():
            copy = layer / "bin" / program.name
            if os.path.lexists(copy) or not program.is_file() or not os.access(program, os.R_OK):
                continue
            if is_own_script(program, in_virtualenv):
                body = read(program).partition("\n")[2]
                write(copy, shebang(layer / "bin/python") + redirect(body))
                copy.chmod(0o755)
            elif links_the_rest and folder == own:
                copy.symlink_to(program)


def build(borrowed):
    origin = layer / "borrowed/origin"
    interpreter = f"{sys.executable} {sys.version}"
    if not origin.is_file() or read(origin) != interpreter:
        # Only a folder that is surely a layer may be emptied.
        venv.create(layer, clear=origin.is_file(), symlinks=True)
    shutil.rmtree(layer / "borrowed", ignore_errors=True)
    (layer / "borrowed").mkdir()
    write(layer / ".gitignore", "*\n")
    packages = next(layer.glob("lib/*/site-packages"))
    for old in packages.glob(PTH_PREFIX + "*"):
        old.unlink()
    for number, folder in enumerate(borrowed):
        folder.add_to(packages, layer / "borrowed" / str(number))
    borrow_programs()
    write(origin, interpreter)


def main():
    borrowed = [Borrowed(folder) for folder in site_folders()]
    if not request["always"] and not any(folder.leads_to_checkout for folder in borrowed):
        return NOT_NEEDED
    build(borrowed)
    return 0


try:
    status = main()
except Exception:
    traceback.print_exc()
    status = FAILED
sys.exit(status)
