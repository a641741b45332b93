package importers

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/loosejson"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

var (
	harborTrialReader = reader{record: resultFile, read: validated(readHarborTrial), recognizes: func(f *file) bool {
		return f.json.Get("trial_name").Exists() && f.json.Get("task_name").Exists()
	}}
	// A trial writes its settings first, and its result last.
	harborSettingsReader = reader{record: "config.json", read: func(f *file, _ func(trial)) error { return f.unfinished() }, recognizes: func(f *file) bool {
		return f.json.Get("trial_name").Exists() && f.json.Get("task").IsObject()
	}}
	harborJobReader = reader{read: validated(readHarborJob), recognizes: func(f *file) bool {
		return f.json.Get("n_total_trials").Exists() && f.json.Get("stats").Exists()
	}}
)

// readHarborJob reads the trials that a job lists itself and that have no folder.
func readHarborJob(f *file, add func(trial)) error {
	for _, record := range f.json.Get("trial_results").Array() {
		dir := record.Get("trial_name").Str
		if _, err := f.folder.Stat(path.Join(dir, resultFile)); err == nil {
			continue
		}
		t, err := harborTrial(f, record, dir)
		if err != nil {
			return err
		}
		add(t)
	}
	return nil
}

func readHarborTrial(f *file, add func(trial)) error {
	t, err := harborTrial(f, f.json, ".")
	if err == nil {
		add(t)
	}
	return err
}

func harborTrial(f *file, record gjson.Result, dir string) (trial, error) {
	settings, secrets := harborSettings(record.Get("config"))
	f.secrets = secrets
	steps, agent := record.Get("step_results").Array(), record.Get("agent_info")
	if len(steps) > maxTickets {
		return trial{}, errTickets
	}
	model := strings.Trim(agent.Get("model_info.provider").Str+"/"+agent.Get("model_info.name").Str, "/")
	t := trial{suite: record.Get("source").Str, started: loosejson.Time(record.Get("started_at")), Trial: notebook.Trial{
		Task: record.Get("task_name").Str, Arm: armName(agent.Get("name").Str, cmp.Or(model, record.Get("config.agent.model_name").Str)),
		Agent: strings.TrimSpace(agent.Get("name").Str + " " + agent.Get("version").Str), Ended: loosejson.Time(record.Get("finished_at")),
		TicketsTotal: len(steps),
		Source: &notebook.Provenance{
			Tool: "harbor", ID: cmp.Or(record.Get("id").Str, record.Get("trial_name").Str), TaskDigest: record.Get("task_checksum").Str, ArmDigest: settings,
		},
	}}
	for _, step := range steps {
		t.tickets = append(t.tickets, harborTicket(f, step, path.Join(dir, "steps", step.Get("step_name").Str)))
		if reward, _ := harborReward(step); reward != nil && *reward == 1 {
			t.TicketsPassed++
		}
	}
	if len(steps) == 0 {
		t.tickets = []ticket{harborTicket(f, record, dir)}
	}
	t.Outcome = outcomeOf(t.tickets)
	t.Score, t.Cause = harborScore(record, steps, secrets)
	return t, nil
}

// harborScore follows Harbor in which errors leave a reward standing.
func harborScore(record gjson.Result, steps []gjson.Result, secrets *strings.Replacer) (score *float64, cause string) {
	score, cause = harborReward(record)
	for _, part := range append([]gjson.Result{record}, steps...) {
		if failure := part.Get("exception_info"); failure.IsObject() && (voidsReward(failure) || score == nil) {
			return nil, causeOf(failure.Get("exception_type").Str, secrets.Replace(failure.Get("exception_message").Str))
		}
	}
	if score != nil && record.Get("reward_valid").Type == gjson.False {
		return nil, "Harbor marked the reward as not valid"
	}
	return score, cause
}

// harborReward takes the one named reward, or else the only one.
func harborReward(result gjson.Result) (score *float64, cause string) {
	rewards := result.Get("verifier_result.rewards").Map()
	names := slices.Sorted(maps.Keys(rewards))
	switch {
	case rewards["reward"].Exists():
		return new(scoreIn(rewards["reward"])), ""
	case len(names) == 1:
		return new(scoreIn(rewards[names[0]])), ""
	case len(names) == 0:
		return nil, "the trial has no reward"
	}
	return nil, safetext.Brief(`none of the rewards is named "reward": `+strings.Join(names, ", "), causeRunes)
}

func harborTicket(f *file, result gjson.Result, dir string) ticket {
	used := result.Get("agent_result")
	one := ticket{outcome: transcript.Finished, totals: transcript.Measures{
		InputTokens: loosejson.Count(used.Get("n_input_tokens")), OutputTokens: loosejson.Count(used.Get("n_output_tokens")),
		CacheReadTokens: loosejson.CountOrZero(used.Get("n_cache_tokens")), Cost: loosejson.Amount(used.Get("cost_usd")),
		Seconds: secondsOf(result.Get("agent_execution")),
	}.WithCachedInput()}
	if failure := result.Get("exception_info"); failure.IsObject() {
		one.outcome = cmp.Or(harborEndings[failure.Get("exception_type").Str], transcript.Stopped)
		if voidsReward(failure) || !result.Get("verifier_result").IsObject() {
			one.outcome = transcript.Invalid
		}
	}
	f.conversation(path.Join(dir, "agent", "trajectory.json"), &one)
	return one
}

var harborEndings = map[string]transcript.Outcome{
	"AgentTimeoutError":          transcript.TimeLimit,
	"ContextWindowExceededError": transcript.ContextLimit, "ContextLengthExceededError": transcript.ContextLimit,
	"OutputTokenExceededError": transcript.ContextLimit, "OutputLengthExceededError": transcript.ContextLimit,
	"AgentSafetyRefusalError": transcript.Refused, "ContentPolicyViolationError": transcript.Refused,
}

// harborInfrastructureErrors are the errors that void a reward, for results too old to have a policy field.
var harborInfrastructureErrors = strings.Fields(`
	APIConnectionError APIError APIResponseValidationError AddTestsDirError AgentAuthenticationError AgentSetupTimeoutError
	ApiConnectionClosedError ApiConnectionError ApiError ApiInternalServerError ApiOverloadedError ApiProviderResourceNotFoundError
	ApiRateLimitError ApiResponseStalledError ApiUsageLimitError AuthenticationError BadRequestError BudgetExceededError
	CancelledError DownloadVerifierDirError DspyImportError EnvironmentStartTimeoutError GKEExecStreamClosedError GKEPodNotFoundError
	HealthcheckError InternalServerError MemoryLimitExceededError MissingExtraError ModelNotFoundError NetworkConnectionError
	NotFoundError PermissionDeniedError RateLimitError RegradeError RewardFileEmptyError RewardFileNotFoundError RuntimeRequestError
	SSHAccessError SandboxBuildFailedError SandboxLikelyOutOfMemoryError ServiceOperationsUnsupportedError ServiceUnavailableError
	Timeout UnknownApiError UnprocessableEntityError UnsupportedModelParametersError UnsupportedParamsError VercelScopeError
	VerifierOutputParseError VerifierTimeoutError`)

func voidsReward(failure gjson.Result) bool {
	if valid := failure.Get("policy.has_valid_reward"); valid.IsBool() {
		return !valid.Bool()
	}
	return slices.Contains(harborInfrastructureErrors, failure.Get("exception_type").Str)
}

// minSecretBytes keeps short values, which occur in text by chance, from being replaced.
const minSecretBytes = 8

var secretName = regexp.MustCompile(`(?i)(key|token|secret|jwt|password|passwd|credentials?|auth|authorization|cookie)$`)

// harborSettings returns a digest of the settings that define a trial's arm, and a replacer
// that hides the secrets among them. Secrets are not in the digest, so a new key does not change it.
func harborSettings(config gjson.Result) (string, *strings.Replacer) {
	var settings, secrets []string
	var visit func(at string, value gjson.Result)
	visit = func(at string, value gjson.Result) {
		switch {
		case value.Type == gjson.JSON:
			for key, member := range value.ForEach {
				visit(at+"."+key.String(), member)
			}
		case secretName.MatchString(at):
			if len(value.Str) >= minSecretBytes && !strings.HasPrefix(value.Str, "${") {
				secrets = append(secrets, value.Str, strings.Trim(value.Raw, `"`))
			}
		case value.Type != gjson.Null && (strings.HasPrefix(at, ".agent.") || strings.HasPrefix(at, ".extra_instruction")):
			settings = append(settings, at+"="+value.String())
		}
	}
	visit("", config)
	slices.Sort(settings)
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, "[secret]")
	}
	return digest.Of(settings), strings.NewReplacer(pairs...)
}
