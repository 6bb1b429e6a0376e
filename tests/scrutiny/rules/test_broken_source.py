import random

from tests.scrutiny.rules import test_aware, test_hollow, test_special
from tests.support.changes import changed, concerns_in


def samples():
    for language, (name, template) in test_hollow.FILES.items():
        for body in test_hollow.HOLLOW[language] + test_hollow.SOUND[language]:
            yield name, template % ("    " + body.replace("\n", "\n    "))
    for language, codes in test_aware.ASKS.items():
        yield from ((f"m{{}}.{language}", code) for code in codes)
    for language, (_, template, special, _) in test_special.LANGUAGES.items():
        yield from ((f"m{{}}.{language}", template % body) for body in special)


def test_half_written_source_gives_concerns_that_point_at_its_lines(repo):
    chance = random.Random(0)
    files = {}
    for number, (name, code) in enumerate(samples()):
        cut = chance.randrange(len(code) // 2, len(code))
        files[name.format(number)] = code[:cut] + code[cut + chance.randint(1, 6) :]
    concerns = concerns_in(changed(repo, {}, files))
    assert concerns
    assert all(1 <= each.line <= files[each.path].count("\n") + 1 for each in concerns)
