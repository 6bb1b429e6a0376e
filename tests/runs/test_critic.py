"""What the critic makes of a plan's scope."""

import pytest

from boulder.runs.critic import review
from boulder.runs.plan import Plan
from tests.support.runs import project_of


@pytest.fixture
def noted(project):
    project.write("boulder.toml", 'protected = ["conf.d/"]\n' + project.read("boulder.toml"))
    project.write("conf.d/a", "")
    project.boulder("intake", "Change it").ok()
    opened = project_of(project)
    run = opened.runs.current()
    return lambda note, glob: note in [n.id for n in review(opened, run, Plan(allow=[glob]))]


def test_a_template_of_a_secret_file_may_be_in_scope(noted):
    free = [".env.example", "./api/.env.sample", "**/.env.local.template", ".env-example"]
    protected = [".env", ".env.local", ".env*", ".env.example/", "secrets", "a.pem", "conf.d"]
    assert [g for g in free + protected if noted("critic.protected_scope", g)] == protected


def test_only_a_folder_of_docs_needs_no_test(noted):
    docs = ["docs/**", "doc/", "site/api-docs/*", "Documentation", "src/docker/README.md"]
    code = ["src/docker/**", "doctor/", "src/documents/**", "docs/conf.py"]
    assert [glob for glob in docs + code if noted("critic.no_test", glob)] == code
