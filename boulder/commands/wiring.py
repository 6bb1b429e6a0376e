"""Offering the commands in a user's tasks.py, without hiding or replacing any of its own."""

from typing import Any

from invoke.collection import Collection
from invoke.tasks import Task

from boulder.commands.invoking import TASKS


def wire(module: dict[str, Any]) -> None:
    if (own := _own_collection(module)) is not None:
        _add_to(own)
        return
    earlier = module.get("__getattr__")

    # invoke asks the module for `ns` once it has loaded it, so tasks defined later count too.
    def find(name: str) -> Any:
        if name == "ns":
            tasks = [value for value in module.values() if isinstance(value, Task)]
            return _add_to(_own_collection(module) or Collection(*tasks))
        if earlier:
            return earlier(name)
        raise AttributeError(name)

    module["__getattr__"] = find


def _own_collection(module: dict[str, Any]) -> Collection | None:
    found = (module.get(name) for name in ("ns", "namespace"))
    return next((each for each in found if isinstance(each, Collection)), None)


def _add_to(root: Collection) -> Collection:
    for words, task in TASKS.items():
        *groups, name = words.split()
        if groups and groups[0] in root.tasks:
            continue
        if groups and groups[0] not in root.collections:
            root.add_collection(Collection(groups[0]))
        parent = root.collections[groups[0]] if groups else root
        if name not in parent.tasks and name not in parent.collections:
            parent.add_task(task)
            task.is_wired = True
    return root
