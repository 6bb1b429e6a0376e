import pytest

from boulder.redaction.paths import LocalPaths
from boulder.redaction.redactor import Redacted, Redactor

MARKER = "[REDACTED:local-path]"


@pytest.fixture
def redact(folder):
    folder.write("shop/utils/money.ts", "")
    folder.write("문서/guide/a.md", "")
    return Redactor(folder.root, local_paths=LocalPaths(folder.root)).redact


def test_a_path_out_of_the_root_goes_and_its_sentence_stays(redact):
    for path in (
        *("/data/other-team/plan.md", "/mnt/acme", "/Volumes/Client Files/a", "/opt/acme/run"),
        *("/clients/acme/plan.md", "/var/www/acme/index.php", "/data/acme/contracts"),
        *(r"D:\clients\acme\x.ts", r"d:\\new\\acme", "E:/acme", r"D:\my clients\acme"),
        *(r"\\nas01\acme\plan.docx", r"\\\\nas01\\acme", "smb://nas01/acme", r"\\?\D:\acme"),
        *("../../other/x", r"..\acme\plan.md", "~/clients/acme", "$HOME/acme/plan.md"),
        *("/clients/acme", "/acme", "/docs/acme/q3.json", "/고객/한빛/a.txt"),
        *("nas01:/export/acme/q3", "nas:/acme", "db1.acme.test:/var/lib/pg", "ops@nas:acme/q3"),
        *("s3://acme-prod/dump.sql", "gs://acme", "abfss://q3@acme.dfs.test/a", "//nas01/acme"),
        *("sftp://ops@nas:22/acme", "hdfs://nn:8020/acme", "arn:aws:s3:::acme-prod"),
        "https://acme-prod.s3.eu-west-1.amazonaws.com/dump.sql",
    ):
        for sentence in ("See {}.", "`{}`", "{}를 보세요", "--out={} now", "Delete {}", "a >{}"):
            assert redact(sentence.format(path)).text == sentence.format(MARKER), path
    assert redact('"/data/other team/plan.md" is it').text == f'"{MARKER}" is it'


def test_routes_system_paths_imports_and_the_repos_own_files_stay(redact):
    for text in (
        *("/api/users/1", "/users/:id/posts", "/static/app.css", "/orders/42", "/login"),
        *("GET /data/export/all.csv", "/.well-known/jwks.json", "/app/settings/index.html"),
        *("/usr/bin/env", "/etc/hosts", "/dev/null", "/var/log/syslog", "/tmp/out.txt"),
        *(r"C:\Windows\System32", r"C:\Program Files\Git", "../../etc/passwd", "cd ../.."),
        *("import a from '../../new/thing'", "../utils/money", "/shop/utils/money.ts"),
        *("@/components/Button.vue", "https://acme.test/data/a/b.md", "and/or", "~/.config/a"),
        *(r"Case C:\nthen", r"\\d+\\w", "// see/this", "1/2", "</div>"),
        *("The /invoices/acme endpoint", "/invoices/:id", "/invoices/{id}/pdf", "/invoices?page=2"),
        *(
            "It redirects to /welcome",
            "/invoices/7 returns 500",
            "GET /bills fails, so mend /bills",
        ),
        *(
            "읽기/쓰기/삭제",
            "C++/Java/Go",
            "#/components/schemas/User",
            "/^a+$/",
            "/acme/gi",
            "5 /s",
        ),
        *("PATH=/usr/bin:/bin", "in /tmp", "postgres://db/shop", "localhost:3000/bills", "a / b"),
        *("/shop/utils/new.ts", "//shop/utils:lib", "git@github.com:acme/shop.git", "**/gen/**"),
        *("문서/guide/a.md", "결제/src/new.py", "[a](/문서/guide/a.md#top)"),
    ):
        assert redact(text) == Redacted(text, [])


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("web.py", '@app.get("/clients/{name}")'),
        ("web.py", 'APIRouter(prefix="/clients")\n@router.get("/{name}")'),
        ("urls.py", "path('clients/<slug:name>/', view)"),
        ("web.go", 'mux.HandleFunc("GET /clients/{name}", show)'),
        ("App.tsx", '<Route path="/clients/:name" />'),
        ("web/app/(main)/clients/[name]/page.tsx", ""),
    ],
)
def test_a_route_stays_once_the_repo_declares_it(folder, path, source):
    def redacted():
        redactor = Redactor(folder.root, local_paths=LocalPaths(folder.root))
        return redactor.redact("Mend /clients/acme, **/clients/acme/q3/a.pdf**").text

    folder.write("jobs.py", 'DATA = Path("/clients/acme")\n@app.get("/{any}/{thing}")')
    assert redacted() == f"Mend {MARKER}, **{MARKER}**"
    folder.write(path, source)
    assert redacted() == f"Mend /clients/acme, **{MARKER}**"


def test_a_frame_keeps_its_files_name_and_is_not_redacted_twice(redact):
    for frame, kept in (
        ('File "/srv/acme/cart.py", line 3', f'File "{MARKER}/cart.py", line 3'),
        ("/opt/acme/site-packages/a/b.py:3", f"{MARKER}/site-packages/a/b.py:3"),
        ("from /home/kim/acme/cart.py", "from [REDACTED:home-path]/cart.py"),
        (r"at D:\acme\x.ts:3:1", rf"at {MARKER}\x.ts:3:1"),
    ):
        assert redact(frame).text == kept
        assert redact(kept) == Redacted(kept, [])
