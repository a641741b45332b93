# point prints 1 if the command succeeds, and else 0.
point() { if "$@"; then echo 1; else echo 0; fi; }
