"""Boulder's commands as invoke tasks: see `invoke --list`."""

import boulder

boulder.add_tasks(globals())
