"""The `init` command."""

import tomllib

from imports import ROOT

from posterior_gan.project.template import TEMPLATE


def test_init_overwrites_nothing(tmp_path, cli):
    (tmp_path / "params.yaml").write_text("mine")
    assert "already has params.yaml" in cli("init", tmp_path, fails=True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("params.yaml", "mine")
    ]


def test_the_wheel_carries_the_whole_template():
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    assert set(build["targets"]["wheel"]["force-include"]) == set(TEMPLATE)
