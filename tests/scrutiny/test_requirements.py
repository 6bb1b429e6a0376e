"""Which versions manifests and lock files ask for."""

import json

import pytest

from boulder.scrutiny.requirements import Pin, pins_in

PYTHON_LOCK = """
[[package]]
name = "Left_Pad"
version = "2.0.1"

[[package]]
name = "shop"
version = "9"
source = { editable = "." }
"""
PYTHON_FILES = {
    "requirements.txt": "-r base.txt\n-e .\nLeft_Pad[x]==2.0.1 \\\r\n  --hash=sha256:0  # via\n",
    "pyproject.toml": '[dependency-groups]\ntest = ["left.pad>=2,<3", {include-group = "a"}]',
    "a/pyproject.toml": '[tool.poetry.group.a.dependencies]\nleft-pad = { version = "^2" }',
    "uv.lock": PYTHON_LOCK,
    "poetry.lock": PYTHON_LOCK.replace('editable = "."', 'type = "directory"'),
    "Pipfile.lock": json.dumps(
        {"_meta": {"a": 1}, "default": {"left-pad": {"version": "==2.0.1"}}}
    ),
}
NODE_FILES = {
    "package.json": json.dumps({"devDependencies": {"@x/pad": "~2.0.0"}}),
    "package-lock.json": json.dumps(
        {"packages": {"": {"version": "1.0.0"}, "a/node_modules/@x/pad": {"version": "2.0.1"}}}
    ),
    "pnpm-lock.yaml": "importers:\n  .:\n    a: 1\npackages:\n  '@x/pad@2.0.1(b@1.0.0)':\n",
    "6/pnpm-lock.yaml": "packages:\n  /@x/pad@2.0.1:\n",
    "yarn.lock": '"@x/pad@^2.0.0", "@x/pad@^2.0.1":\n  version "2.0.1"\n',
    "4/yarn.lock": '"@x/pad@npm:^2":\n  version: 2.0.1\n\n"a@workspace:.":\n  version: 0.0.0\n',
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("path", PYTHON_FILES | NODE_FILES)
def test_each_kind_of_file_gives_its_pin(path, encoding):
    (pin,) = pins_in(path, (PYTHON_FILES | NODE_FILES)[path].encode(encoding))

    assert pin.name == ("left-pad" if path in PYTHON_FILES else "@x/pad")
    assert (pin.admits("2.0.1"), pin.admits("1.9.0")) == (True, False)


@pytest.mark.parametrize("content", [b"[", b"[]", b'{"dependencies": {"a": 1}}', b"\xff\xfe\xff"])
def test_a_broken_file_has_no_pins(content):
    assert not any(pins_in(path, content) for path in PYTHON_FILES | NODE_FILES)


@pytest.mark.parametrize(
    ("wanted", "inside", "outside"),
    [
        ("^1.2.3", "1.9.0", "2.0.0"),
        ("^0.2.3", "0.2.9", "0.3.0"),
        ("^0.0.3", "0.0.3", "0.0.4"),
        ("~1.2", "1.2.9", "1.3.0"),
        ("1.x", "1.9.0", "2.0.0"),
        (">1.2", "1.3.0", "1.2.9"),
        (">= 1.2.0 <2", "1.2.0", "2.0.0"),
        ("1.0.0 - 1.2", "1.2.9", "1.3.0"),
        ("^1 || ^3", "3.1.0", "2.0.0"),
        ("^2.0.0-beta.2", "2.0.0-beta.3", "2.0.0-beta.1"),
        ("1.0.0-next.2", "1.0.0-next.2", "1.0.0-next.1"),
    ],
)
def test_a_range_is_read_as_npm_reads_it(wanted, inside, outside):
    pin = Pin("a", wanted, is_range=True)

    assert (pin.admits(inside), pin.admits(outside)) == (True, False)


@pytest.mark.parametrize("wanted", ["*", "", "latest", "workspace:^1", "github:a/b#1", "catalog:"])
def test_what_names_no_version_admits_any(wanted):
    assert Pin("a", wanted, is_range=True).admits("7.0.0")
