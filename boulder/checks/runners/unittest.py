"""unittest, and whatever runs its suites: a script's `unittest.main()`, Django, xmlrunner."""

from boulder.checks.runners.base import NamedTest
from boulder.checks.runners.python import PythonRunner


class Unittest(PythonRunner):
    name = "unittest"
    says_passed = r"^Ran ([1-9]\d*) tests? in .*\n\nOK(?! \(skipped=\1\))"

    def rerun(self, test: NamedTest) -> list[str]:
        words = ["python", "-m", "unittest", test.file or test.scope]
        if test.titles:
            words += ["-k", "*." + ".".join(test.titles)]
        return words
