# How each agent program is run. adapter.go explains the keys, and placeholders.go the {{placeholders}}.
adapters:
  claude-code:
    program: claude
    instructions: CLAUDE.md
    skills: skills
    version: [--version]
    protocols: [{api: anthropic}]
    prompt_on_stdin: true
    args: [-p, --output-format, text, --model, "{{model}}", --dangerously-skip-permissions, --no-session-persistence]
    system_args: [--system-prompt-file, "{{system_file}}"]
    env:
      ANTHROPIC_BASE_URL: "{{base_url}}"
      ANTHROPIC_API_KEY: "{{key}}"
      CLAUDE_CONFIG_DIR: "{{state}}"
      IS_SANDBOX: "1" # or it refuses to skip permissions as root
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
      DISABLE_TELEMETRY: "1"
      DISABLE_ERROR_REPORTING: "1"
      DISABLE_AUTOUPDATER: "1"
      API_TIMEOUT_MS: "86400000" # the gateway holds a request while it waits out an outage
    context_env:
      CLAUDE_CODE_MAX_CONTEXT_TOKENS: "{{context_tokens}}"

  codex:
    program: codex
    instructions: AGENTS.md
    skills: skills
    version: [--version]
    protocols: [{api: openai-responses}]
    prompt_on_stdin: true
    args: [exec, --skip-git-repo-check, --disable, plugins, --dangerously-bypass-approvals-and-sandbox]
    system_args: [-c, "model_instructions_file={{system_file}}"]
    context_args: [-c, "model_context_window={{context_tokens}}"]
    env:
      CODEX_HOME: "{{state}}"
      NIGHTLAB_API_KEY: "{{key}}"
    files:
      config.toml: |
        model = "{{model}}"
        model_provider = "nightlab"
        check_for_update_on_startup = false
        allow_login_shell = false # /etc/profile would reset the sandbox's PATH
        [model_providers.nightlab]
        name = "nightlab"
        base_url = "{{base_url}}"
        env_key = "NIGHTLAB_API_KEY"
        wire_api = "responses"
        stream_idle_timeout_ms = 86400000
        [analytics]
        enabled = false
        [feedback]
        enabled = false

  opencode:
    program: opencode
    instructions: AGENTS.md
    skills: config/opencode/skills
    version: [--version]
    protocols:
      - {api: openai-chat, provider: "@ai-sdk/openai-compatible"}
      - {api: openai-responses, provider: "@ai-sdk/openai"}
      - {api: anthropic, provider: "@ai-sdk/anthropic"}
    prompt_on_stdin: true
    args: [run, --model, "nightlab/{{model}}", --auto, --title, ticket]
    system_args: [--agent, nightlab]
    usual_sizes: {context: 200000, output: 32000} # told no context size, it never compacts
    env:
      OPENCODE_CONFIG: "{{state}}/opencode.json"
      XDG_CONFIG_HOME: "{{state}}/config"
      XDG_DATA_HOME: "{{state}}/data"
      XDG_STATE_HOME: "{{state}}/state"
      OPENCODE_DISABLE_AUTOUPDATE: "1"
      OPENCODE_DISABLE_MODELS_FETCH: "1"
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1"
      OPENCODE_DISABLE_DEFAULT_PLUGINS: "1"
      OPENCODE_DISABLE_CLAUDE_CODE: "1"
    files:
      opencode.json: |
        {"autoupdate": false, "share": "disabled", "snapshot": false,
         "agent": {"nightlab": {"mode": "primary", "prompt": "{file:{{system_file}}}"}},
         "provider": {"nightlab": {"npm": "{{provider}}",
           "options": {"baseURL": "{{origin}}/v1", "apiKey": "{{key}}", "timeout": false},
           "models": {"{{model}}": {"limit": {"context": {{context_tokens}}, "output": {{output_tokens}} }}}}}}

  pi:
    program: pi
    instructions: AGENTS.md
    skills: skills
    version: [--version]
    protocols:
      - {api: openai-chat, provider: openai-completions}
      - {api: openai-responses, provider: openai-responses}
      - {api: anthropic, provider: anthropic-messages}
    prompt_on_stdin: true
    args: [-p, --no-session, --provider, nightlab, --model, "{{model}}"]
    system_args: [--system-prompt, "{{system_file}}"]
    usual_sizes: {context: 128000, output: 16384} # its own defaults
    env:
      PI_CODING_AGENT_DIR: "{{state}}"
      PI_OFFLINE: "1"
      PI_TELEMETRY: "0"
      PI_SKIP_VERSION_CHECK: "1"
    files:
      models.json: |
        {"providers": {"nightlab": {"baseUrl": "{{base_url}}", "apiKey": "{{key}}", "api": "{{provider}}",
          "models": [{"id": "{{model}}", "contextWindow": {{context_tokens}}, "maxTokens": {{output_tokens}} }]}}}

  mini-swe-agent:
    program: mini
    version: [--help] # it has no --version, and begins its help with the version
    protocols: [{api: openai-chat, provider: openai}, {api: anthropic, provider: anthropic}]
    args: [--yolo, --exit-immediately, --cost-limit, "0", -c, mini.yaml, -c, "{{state}}/ticket.yaml"]
    system_args: [-c, "{{state}}/system.yaml"]
    env:
      MSWEA_GLOBAL_CONFIG_DIR: "{{state}}"
      MSWEA_CONFIGURED: "true"
      MSWEA_COST_TRACKING: ignore_errors
      LITELLM_LOCAL_MODEL_COST_MAP: "True"
    files:
      ticket.yaml: |
        run: {task: "{{prompt}}"}
        model:
          model_name: "{{provider}}/{{model}}"
          model_kwargs: {api_base: "{{base_url}}", api_key: "{{key}}", timeout: 86400}
      system.yaml: |
        agent: {system_template: "{% raw %}{{system}}{% endraw %}"}

  command:
    instructions: AGENTS.md
    skills: skills
    protocols: [{api: openai-chat}, {api: openai-responses}, {api: anthropic}]
    env:
      NIGHTLAB_PROMPT_FILE: "{{prompt_file}}"
      NIGHTLAB_SYSTEM_FILE: "{{system_file}}"
      NIGHTLAB_BASE_URL: "{{base_url}}"
      NIGHTLAB_API_KEY: "{{key}}"
      NIGHTLAB_MODEL: "{{model}}"
      NIGHTLAB_CONTEXT_TOKENS: "{{context_tokens}}"
      NIGHTLAB_OUTPUT_TOKENS: "{{output_tokens}}"
      NIGHTLAB_STATE: "{{state}}"
      NIGHTLAB_AGENT_DIR: "{{folder}}"
      OPENAI_BASE_URL: "{{origin}}/v1"
      OPENAI_API_KEY: "{{key}}"
      ANTHROPIC_BASE_URL: "{{origin}}"
      ANTHROPIC_API_KEY: "{{key}}"
