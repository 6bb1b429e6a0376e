"""What a newcomer meets first is true, and leads somewhere."""

from tests.support.hooks import denial


def test_lanes_are_named_only_once_a_profile_is_chosen(project):
    def said():
        lines = ["plan", "plan --task Tidy", "execute", "record --abandon"]
        return "".join(project.boulder(*line.split()).ok().out for line in lines)

    assert "lane:" not in said()
    project.boulder("profile", "use", "programming-default").ok()
    assert said().count("plan lane: local, by codex (gajae-code is not installed)") == 2


def test_a_star_in_a_scope_covers_subfolders_as_it_does_for_git(project):
    project.boulder("plan", "--task", "Migrate", "--allow", "db/*", "--allow", "!db/old/*").ok()
    assert not denial(project, "db/2026/1.sql")
    assert denial(project, "db/old/2020/1.sql")
    project.write("db/2026/1.sql", "")
    project.boulder("execute").ok()
    assert project.json("verify", "--record")["record"]["outcome"] == "verified"


def test_verify_tells_what_record_would_refuse(project, tmp_path):
    project.checks(marks=f"touch {tmp_path}/ran # lint")
    project.commit()
    project.boulder("plan", "--task", "Migrate", "--allow", "db/*").ok()
    project.write("notes.txt", "")
    project.boulder("verify", "--record").refused("execute.out_of_scope", "notes.txt")
    assert not (tmp_path / "ran").exists()
    assert "Outside the plan: notes.txt" in project.json("verify")["beforeNext"]
