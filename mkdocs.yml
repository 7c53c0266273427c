site_name: Ringi
site_description: "Give an AI agent real actions: checked, approved, and done once."
site_dir: .cache/site
hooks: [manual/outside_files.py]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]

plugins:
  - search:
      lang: [en, ja]
      separator: '[\s\-,.:=()\[\]"`/、。（）「」]+'

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences:
      custom_fences:
        - name: mermaid
          class: mermaid
          format: !!python/name:pymdownx.superfences.fence_code_format
  - toc:
      permalink: true
      # The same anchors as on GitHub, so that one link works in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

# `make docs` turns each warning into a failure.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start:
      - index.md
      - choosing.md
      - Build an agent: tutorial.md
      - Guard an agent that you run: tutorial-toolbox.md
      - チュートリアル（日本語）: tutorial.ja.md
  - Guides:
      - Write tools:
          - agents.md
          - http-writes.md
          - sql-writes.md
          - partial-refunds.md
          - undo.md
          - later-effects.md
          - procedures.md
          - mcp-tools.md
          - knowledge.md
          - delegation.md
          - testing.md
          - evals.md
      - Decide what may run:
          - routes.md
          - cedar.md
          - published-policies.md
          - limits.md
          - what-approvers-read.md
      - Approve calls:
          - console.md
          - slack.md
          - notifications.md
      - Connect your agent:
          - toolboxes.md
          - Frameworks: frameworks.md
          - mcp.md
          - agent-tokens.md
      - Connect your product:
          - integrating.md
          - api.md
          - streaming.md
          - triggers.md
          - genu.md
      - Deploy and operate:
          - The ringi command: cli.md
          - local-stack.md
          - deploy.md
          - construct.md
          - operations.md
          - settling.md
          - traces.md
          - usage.md
          - upgrading.md
      - Examples:
          - sre.md
  - Concepts:
      - how-it-works.md
      - effects.md
      - approvals.md
      - untrusted-text.md
      - sessions.md
      - audit.md
      - guarantees.md
      - architecture.md
  - Reference:
      - glossary.md
      - reference/python.md
      - reference/http.md
      - reference/cli.md
      - reference/settings.md
      - statuses.md
      - size.md
      - campaign.md
      - simulation.md
      - real-model.md
      - exploration.md
      - benchmarks.md
