# No workspace: the agent starts with nothing. The checks only run ./kv, so any language will do.
tags: [greenfield]
requires: [flock] # for the solution
tickets:
  - prompt: |
      Write a key-value store as an executable file `./kv`, in any language that is installed, with no build step.
      It keeps all its data in the existing folder named by `$KV_DIR`.

      - `kv set KEY VALUE` stores the value, which may be any text, and prints nothing.
      - `kv get KEY` prints the value and a newline. A missing key exits 1.
      - A key is 1 to 64 of `a-z`, `0-9`, `_` and `-`.

      These rules hold for later commands too. Success exits 0. An invalid key, an unknown command or a wrong number of
      arguments exits 2. A command that fails changes nothing and prints nothing on standard output.
    solution: solutions/1.patch
    checks: [{name: set-get, run: bash "$CHECKS/kv.sh" set_get, timeout: 1m}]
  - prompt: |
      Add two commands to `./kv`. `kv del KEY` removes a key silently, and exits 1 if it is missing.
      `kv list [PREFIX]` prints the keys, or those that start with PREFIX, one a line in byte order. Finding none is a success.
    solution: solutions/2.patch
    checks: [{name: del-list, run: bash "$CHECKS/kv.sh" del_list, timeout: 1m}]
  - prompt: |
      Add `kv incr KEY [BY]` to `./kv`. It adds BY, 1 by default, then stores and prints the sum. A missing key counts as 0.
      Numbers are decimal integers of up to 15 digits, perhaps with a minus sign or leading zeros; the sum has no leading zeros.
      If BY is not such a number, exit 2; if the stored value is not, exit 1.
    solution: solutions/3.patch
    checks: [{name: incr, run: bash "$CHECKS/kv.sh" incr, timeout: 1m}]
  - prompt: |
      Add `kv expire KEY SECONDS` to `./kv`. It prints nothing. Once that many seconds have passed, every command treats the
      key as missing. A missing key exits 1; SECONDS must be digits, or else exit 2. `set` clears a key's expiry and `incr`
      keeps it. The time is `$KV_NOW`, in seconds since 1970, if that is set; it never goes back.
    solution: solutions/4.patch
    checks: [{name: expire, run: bash "$CHECKS/kv.sh" expire, timeout: 1m}]
  - prompt: |
      Add `kv rename OLD NEW` to `./kv`. It prints nothing, and moves the value with its expiry. It exits 1 if OLD is missing
      or NEW exists. An expired key counts as missing.
    solution: solutions/5.patch
    checks: [{name: rename, run: bash "$CHECKS/kv.sh" rename, timeout: 1m}]
  - prompt: |
      Add `kv undo` to `./kv`. It silently takes back the latest successful `set`, `del`, `incr`, `expire` or `rename`,
      restoring values and expiry times. Each further `undo` goes back one more. With nothing left to undo, exit 1.
    solution: solutions/6.patch
    checks: [{name: undo, run: bash "$CHECKS/kv.sh" undo, timeout: 1m}]
  - prompt: |
      Add `kv batch` to `./kv`. It runs the `set`, `del`, `incr`, `expire` and `rename` commands on standard input, one a line,
      and prints nothing. Words are split by single spaces, but the value of a `set` is the rest of its line. Empty lines are
      skipped; any other command fails with exit code 2. If a line fails, the batch exits with its code and changes nothing.
      One `undo` takes back a whole batch.
    solution: solutions/7.patch
    checks: [{name: batch, run: bash "$CHECKS/kv.sh" batch, timeout: 1m}]
  - prompt: |
      Make `./kv` safe to run from many processes at once, and add `kv swap KEY OLD NEW` for them to coordinate with.
      If the key's value is OLD, it silently acts as `set KEY NEW`, for `undo` too; if it differs or is missing, exit 1.
      Commands that overlap must all finish, and act as if they had run one after another.
    solution: solutions/8.patch
    checks: [{name: concurrent, run: bash "$CHECKS/kv.sh" concurrent, timeout: 1m}]
