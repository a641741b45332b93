# A feature task: search is required and earns 0.5; the other tests share the rest by weight.
workspace: ../../app
tags: [rails, feature]
requires: [ruby]
restore: [test/test_helper.rb, test/ctrf.rb]
test: bin/rails test
tickets:
  - prompt: |
      The catalogue has outgrown one list. Extend `GET /books.json`, which stays an array ordered by title:

      - `q` keeps the books whose title or author contains it, ignoring ASCII case. A missing or empty `q` keeps all.
      - Every character of `q` stands for itself, `%`, `_` and quotes included.
      - `page` returns that page of 20 books, counting from 1, after searching. A `page` that is not a positive
        number means 1. Without `page`, all books are returned as now.
      - Each book gains `rating`: the mean of its reviews' stars as a JSON number rounded to one decimal, or null.
      - The number of SQL queries must not grow with the number of books.
    solution: solutions/1.patch
    checks:
      - name: search
        run: ruby -Itest -rctrf "$CHECKS/search_test.rb"
        report: tmp/ctrf.json
        tests:
          - {name: test_finds_by_title_or_author, required: true}
          - {name: test_takes_wildcards_literally, weight: 1}
          - {name: test_pages, weight: 1}
          - {name: test_rates, weight: 1}
          - {name: test_rates_in_a_fixed_number_of_queries, weight: 2}
