"""Does a linter pass only because the change loosened its settings?"""

from boulder.errors import named
from boulder.evidence.statements import Concern
from boulder.scrutiny.answers import Answer, Raised
from boulder.scrutiny.suite import NEW, Suite


def looser_settings(suite: Suite) -> Answer:
    files = {file.path: file.with_base_settings() for file in suite.files if file.configures_linter}
    if not files and not suite.is_redefined:
        return Answer()
    variant = NEW.edited("with the old settings", files)
    trial = suite.run(variant, "base")
    if trial.outcome.status != "failed" or suite.control(suite.passing) != ["passed"]:
        return Answer()
    cause = named(list(files), 3) or "its definition"
    message = (
        f"{suite.name} passes only with the change to {cause}. With the old settings it fails."
    )
    concern = Concern(id="change.suppressed", message=message, path=next(iter(files), None))
    return Answer(raised=[Raised(concern, [f"see {trial.outcome.log}"])])
