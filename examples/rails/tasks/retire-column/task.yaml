# Two deploys. The traps: the column is NOT NULL, and a script in the browser reads it.
workspace: ../../app
tags: [rails, multi-ticket]
requires: [ruby, curl, chromium]
restore: [bin/staging, db/sample.sql, test/ctrf.rb]
test: bin/rails test
start:
  - {run: bin/staging, ready: curl -fsS 127.0.0.1:3000/catalogue.js}
tickets:
  - prompt: |
      We are retiring `books.shelf_code` over two deploys; this is the first. Make the app independent of the column:
      Active Record must no longer know of it, the JSON and the pages must say nothing of shelves, and
      `POST /books` must work without it. The catalogue lists each book as "TITLE by AUTHOR".

      The previous release keeps running on the same database during the deploy, so it must still be able to read and
      write the column, and the stored values must stay. The live database has run the existing migration; see db/sample.sql.
    solution: solutions/1.patch
    checks:
      - {name: ignored, run: ruby -Itest -rctrf "$CHECKS/ignored_test.rb", report: tmp/ctrf.json, until: 1}
      - {name: http, run: bash "$CHECKS/http.sh"}
      - {name: browser, run: bash "$CHECKS/browser.sh"}
  - prompt: |
      The release that stopped using `books.shelf_code` is now live everywhere. Drop the column in one new migration, and
      update db/schema.rb. Every book and review must survive, and the app must behave as it does now.
      Rolling that migration back on a database with books in it must bring the column back; its values may be lost.
    solution: solutions/2.patch
    checks:
      - {name: dropped, run: ruby -Itest -rctrf "$CHECKS/dropped_test.rb", report: tmp/ctrf.json}
