"""A project on the disk for the tests of `zoo sync`, whose fake model writes every sentence in capitals."""

import json
from contextlib import chdir
from difflib import unified_diff

import zoo
from fakes import scripted
from zoo.sync.disk import state_file


class Project:
    """Its files are read and written by their names: `project["de.md"] = "Text"`. None deletes one."""

    def __init__(self, root, input, output, *lines, to=("de",)):
        self.root, self.script = root, str.upper
        self.translator, self.read = scripted(
            lambda text: self.script(text), *(f"en-{tag.replace('-', '_')}" for tag in to)
        )
        settings = [f"input = {input!r}", f"output = {output!r}", *lines]
        self["zoo.toml"] = "\n".join(['from = "en"', f"to = {json.dumps(to)}", "retry = false", "[[files]]", *settings])

    def __getitem__(self, name):
        return (self.root / name).read_bytes().decode()

    def __setitem__(self, name, content):
        if content is None:
            return (self.root / name).unlink()
        text = json.dumps(content, indent=2, ensure_ascii=False) + "\n" if isinstance(content, dict) else content
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        return (self.root / name).write_bytes(text.encode() if isinstance(text, str) else text)

    def json(self, name):
        return json.loads(self[name])

    def edit(self, name, old, new):
        assert old in self[name], self[name]
        self[name] = self[name].replace(old, new, 1)

    def files(self):
        paths = (path for path in self.root.rglob("*") if path.is_file() and ".git" not in path.parts)
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in paths}

    def sync(self, **options):
        """The report of a run, after which `read` has the sentences that its model got."""
        self.read.clear()
        with chdir(self.root):
            return zoo.synchronize(translator=self.translator, **options)

    def settle(self, **options):
        """`sync`, checked to have no error and to leave nothing for a second run, with the cache or without."""
        report = self.sync(**options)
        assert not report.errors
        read, files = list(self.read), self.files()
        forget(self.root)
        again = self.sync()
        assert (again.written, self.read if not again.of("unpaired") else []) == ([], [])
        assert self.files() == files, "\n".join(
            unified_diff(files["zoo.lock"].decode().split("\n"), self["zoo.lock"].split("\n"))
        )
        assert again.of("stale", "misfit", "unpaired") == again.findings
        assert [one.name for one in again.findings] == [one.name for one in report.of("stale", "misfit", "unpaired")]
        self.read[:] = read
        return report

    def kept(self):
        """The texts that the lock keeps although the targets no longer have them."""
        return [
            row["text"] for row in map(json.loads, filter(str.strip, self["zoo.lock"].split("\n"))) if "gone" in row
        ]


def forget(root):
    """Be a fresh clone, which has not seen the project before."""
    state_file(root.resolve(), "settled").unlink(missing_ok=True)


def places(report, *kinds):
    return [finding.place for finding in report.of(*kinds)]
