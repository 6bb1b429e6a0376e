"""Not running a check twice for nothing. An earlier pass is reused only if all of these hold:

 1. The user's key signed it and sealed it, in this work tree. Anything else is a miss.
 2. The check has `inputs`, and they, its definition and its timeout are as they were.
 3. It used no other file of the tree, by any route, nor git's index or history.
 4. What it looked for and did not find is still absent, and the folders it listed are the same.
 5. The ignored and outside files that it used are the same, but for those that it only wrote.
 6. Its variables, but for the volatile ones, and its user, umask and ulimits are the same.
 7. It talked to no server that it did not start, and those that were absent still are.
 8. The checks that it needs are the same, and what it built for another is as it left it.
 9. It has not failed on these inputs since.
10. Nothing that it used was changed while it ran.
11. It was watched in full, or it says `trust-inputs`. Then all that it might have used counts.

The tracer is started through this package, so this file must import nothing.
"""
