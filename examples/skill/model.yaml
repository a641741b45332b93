behaviours:
  # Shown the skill's description, it mostly loads the skill and uses its script.
  - when: {system: "url-slugs: Turns text into URL slugs"}
    chance: 0.8
    steps:
      - call: {tool: skill, arguments: '{"name": "url-slugs"}'}
      - bash: cat ~/.nightlab-agent/skills/url-slugs/scripts/slugify.sh > slug.sh
      - bash: bash test.sh
      - say: The tests pass.

  # Otherwise it forgets punctuation.
  - steps:
      - edit: {path: slug.sh, old: "tr ' ' -", new: "tr 'A-Z ' 'a-z-'"}
      - say: Slugs are in lower case now.
