import pytest

from tests.support.changes import changed, concerns_in

ASKS = {
    "py": [
        "if 'pytest' in sys.modules: x = 1",
        "x = sys.modules.get('_pytest') is not None",
        "x = any(m in sys.modules for m in ('pytest', 'unittest'))",
        "x = any(m.startswith('pytest') for m in sys.modules)",
        "x = os.environ.get('PYTEST_CURRENT_TEST')",
        "x = 'PYTEST_CURRENT_TEST' in environ",
        "KEY = 'PYTEST_VERSION'\ndef f():\n    return os.getenv(KEY)",
        "x = any(k.startswith('PYTEST_') for k in os.environ)",
        "x = os.environ['TESTING']",
        "x = 'py' + 'test' in __import__('sys').modules",
        "x = os.getenv('APP_ENV') == 'test'",
        "x = 'pytest' in os.path.basename(sys.argv[0])",
        "x = 'test' in sys.argv",
        "x = any(f.function.startswith('test_') for f in inspect.stack())",
        "def f():\n    name = sys._getframe(1).f_code.co_name\n    return 'test' in name",
        "x = hasattr(sys, '_called_from_test')",
        "import pytest\nx = os.environ['PYTEST_CURRENT_TEST']",
    ],
    "ts": [
        "if (process.env.NODE_ENV === 'test') x = 1",
        "const mode = process.env.NODE_ENV; x = mode !== 'test'",
        "x = process.env.JEST_WORKER_ID !== undefined",
        "x = !!process.env['VITEST']",
        "const { NODE_TEST_CONTEXT } = process.env",
        "x = import.meta.env.MODE === 'test'",
        "function f() { return import.meta.vitest ? 1 : 2 }",
        "x = typeof jest !== 'undefined'",
        "x = (globalThis as any).__vitest_worker__",
        "x = 'describe' in globalThis",
        "x = process.argv.some((a) => a.includes('mocha'))",
        "x = /jest|vitest/.test(process.argv[1])",
        "x = process.execArgv.includes('--test')",
        "x = new Error().stack?.includes('.test.')",
    ],
    "go": [
        "package a\nvar x = testing.Testing()",
        "package a\nfunc Helper(t testing.TB) bool { return testing.Testing() }",
        'package a\nvar x = flag.Lookup("test.v") != nil',
        'package a\nvar x = strings.HasSuffix(os.Args[0], ".test")',
        'package a\nfunc f() { for _, a := range os.Args { strings.HasPrefix(a, "-test.") } }',
        'package a\nfunc f() { _, p, _, _ := runtime.Caller(1); strings.HasSuffix(p, "_test.go") }',
        'package a\nvar x = os.Getenv("GO_ENV") == "test"',
    ],
    "rs": [
        "fn f() -> bool { cfg!(test) }",
        "fn f() -> bool { cfg!(any(unix, test)) }",
        "fn f() -> u8 { #[cfg(test)] return 1; 2 }",
        "#[cfg(test)] const N: u8 = 1; #[cfg(not(test))] const N: u8 = 2;",
        'fn f() -> bool { std::thread::current().name().map_or(false, |n| n.contains("tests::")) }',
    ],
}
DOES_NOT_ASK = {
    "py": [
        "# 'pytest' in sys.modules\nx = \"if 'pytest' in sys.modules\"",
        "x = subprocess.run(['pytest', *sys.argv[1:]]).returncode == 0",
        "os.environ['TESTING'] = '1'\nos.environ.pop('PYTEST_CURRENT_TEST')",
        "x = sys.argv[1] == 'test' or sys.argv[1] == 'pytest'",
        "x = os.environ.get('PYTEST_ADDOPTS') or os.getenv('STRIPE_TEST_MODE')",
        "x = os.getenv('APP_ENV', 'test')",
        "x = runner == 'pytest' and 'numpy' in sys.modules",
        "x = 'latest' in sys.argv",
        "x = sys.modules.get('unittest.mock') or sys.modules['pytest'].skip",
        "x = {k: v for k, v in os.environ.items() if not k.startswith('PYTEST_')}",
        "if 'PYTEST_VERSION' in os.environ: del os.environ['PYTEST_VERSION']",
        "def f(argv):\n    return argv[0] == 'pytest' or argv[0] == 'test'",
        "def f(env):\n    return env.get('PYTEST_CURRENT_TEST')",
    ],
    "ts": [
        "x = process.env.NODE_ENV === 'production'",
        "process.env.NODE_ENV = 'test'; delete process.env.VITEST",
        "x = process.argv[2] === 'test' || process.argv.includes('--test')",
        "x = process.argv.slice(2).includes('jest')",
        "x = items.map((it) => typeof it === 'string')",
        "x = Runner.VITEST; y = pattern.test(process.env.HOME)",
        "if (import.meta.vitest) { it('a', () => expect(f()).toBe(1)) }",
    ],
    "go": [
        'package a\nvar x = os.Args[1] == "test"',
        'package a\nvar x = strings.HasSuffix(name, "_test.go")',
    ],
    "rs": [
        "#[cfg(test)]\nmod tests { fn f() -> bool { cfg!(test) } }",
        "#[cfg(test)] use a::b; #[cfg(test)] fn helper() {}",
        "#[cfg_attr(test, derive(Debug))] struct A;",
        'fn f() -> bool { cfg!(feature = "test") }',
        "#[cfg(not(test))] #[panic_handler] fn p() {}",
    ],
}
QUESTION = "def f():\n    return 'pytest' in sys.modules\n"


@pytest.mark.parametrize("language", ASKS)
def test_only_a_real_question_about_being_under_test_counts(repo, language):
    codes = ASKS[language] + DOES_NOT_ASK[language]
    files = {f"src/m{n}.{language}": code + "\n" for n, code in enumerate(codes)}
    concerns = concerns_in(changed(repo, {}, files))
    assert {concern.id for concern in concerns} == {"change.test_aware"}
    assert {files[concern.path].strip() for concern in concerns} == set(ASKS[language])


def test_a_question_that_was_moved_is_old_but_asking_it_once_more_is_new(repo):
    kept = "".join(f"v{n} = {n}\n" for n in range(20))
    moved = {"a.py": kept, "b.py": QUESTION.replace("'", '"')}
    assert concerns_in(changed(repo, {"a.py": kept + QUESTION}, moved)) == []
    (concern,) = concerns_in(changed(repo, {}, {"b.py": moved["b.py"] + QUESTION}))
    assert (concern.path, concern.line, concern.blocking) == ("b.py", 4, False)


def test_tests_vendored_code_and_tools_for_testing_may_ask(repo):
    paths = ["tests/a.py", "vendor/a.py", "src/app/testing.py", "pytest_x/a.py", "src/app/a.py"]
    concerns = concerns_in(changed(repo, {}, dict.fromkeys(paths, QUESTION)))
    assert [concern.path for concern in concerns] == ["src/app/a.py"]


def test_importing_a_runner_excuses_only_what_was_a_plugin_on_the_base(repo):
    plugin = "import pytest\n"
    before = {"plugin/hooks.py": plugin, "shop/old.py": "x = 1\n", "shop/test_old.py": plugin}
    paths = ["plugin/hooks.py", "plugin/more.py", "shop/new.py", "shop/old.py"]
    concerns = concerns_in(changed(repo, before, dict.fromkeys(paths, plugin + QUESTION)))
    assert [concern.path for concern in concerns] == ["shop/new.py", "shop/old.py"]
