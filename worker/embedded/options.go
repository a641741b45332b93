package embedded

import (
	"crypto/tls"
	"time"

	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"
	"go.uber.org/fx"
)

// These are stored in the database, and are part of its fingerprint.
const (
	clusterName   = "nightlab"
	namespace     = "nightlab"
	historyShards = 1
)

// No server option turns tracing off, so these use the overrides that the server's tracing modules document.
func init() {
	// The server would export traces if OTEL_* variables, meant for other programs, are set.
	temporal.TopLevelModule = fx.Options(temporal.TopLevelModule, fx.Decorate(func() []trace.SpanExporter { return nil }))
	// It would also look up the user's name to label traces, and refuse to start if there is none.
	temporal.ServiceTracingModule = fx.Options(temporal.ServiceTracingModule, fx.Decorate(resource.Empty))
}

var settings = dynamicconfig.StaticClient{
	// By default the server reports to its vendor.
	dynamicconfig.EnableServerVersionCheck.Key(): false,
	// The system worker is not running, so a parent must end its children itself.
	dynamicconfig.EnableParentClosePolicyWorker.Key(): false,
	// At the default of 20 polls a second, every step of a workflow waits for the next poll.
	dynamicconfig.TransferProcessorMaxPollRPS.Key(): 1000,
	// By default no timer or retry fires in less than a second.
	dynamicconfig.TimerProcessorMaxTimeShift.Key(): 10 * time.Millisecond,
	// When events come in a burst, a client that waits for a result can miss the last one, and
	// then learns of it only when its poll expires: by default after 20 seconds.
	dynamicconfig.HistoryLongPollExpirationInterval.Key(): 500 * time.Millisecond,
	// Partitions spread a queue over hosts, and there is only one.
	dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
	dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,
	// By default 128,000 workflows stay in memory for an hour after they end.
	dynamicconfig.HistoryCacheHostLevelMaxSize.Key(): 512,
	// The defaults start thousands of goroutines, whose stacks each collection scans and shrinks.
	dynamicconfig.TransferProcessorSchedulerWorkerCount.Key():               16,
	dynamicconfig.TimerProcessorSchedulerWorkerCount.Key():                  4,
	dynamicconfig.MemoryTimerProcessorSchedulerWorkerCount.Key():            1,
	dynamicconfig.VisibilityProcessorSchedulerWorkerCount.Key():             1,
	dynamicconfig.ReplicationProcessorSchedulerWorkerCount.Key():            1,
	dynamicconfig.ReplicationLowPriorityProcessorSchedulerWorkerCount.Key(): 1,
	// Visibility tasks cannot be turned off, but can be dropped in batches.
	dynamicconfig.VisibilityProcessorMaxPollRPS.Key(): 1,
	dynamicconfig.VisibilityTaskBatchSize.Key():       1000,
	// Each search for the next timer scans those that have fired, which by default stay for 30 seconds.
	dynamicconfig.TimerProcessorUpdateAckInterval.Key(): time.Second,
	// With timers this fine, the queue reads the same second many times, and by default three times counts as stuck.
	dynamicconfig.QueueReaderStuckCriticalAttempts.Key(): 1000,
	// These protect or describe a shared cluster, at a cost on every step. A rate of 0 means no limit.
	dynamicconfig.HistoryPersistenceMaxQPS.Key():                  0,
	dynamicconfig.PersistenceHealthSignalMetricsEnabled.Key():     false,
	dynamicconfig.PersistenceHealthSignalAggregationEnabled.Key(): false,
	dynamicconfig.HistoryHealthSignalMetricsEnabled.Key():         false,
	dynamicconfig.ExternalPayloadsEnabled.Key():                   false,
	dynamicconfig.EnableTransitionHistory.Key():                   false,
	dynamicconfig.EnableChasm.Key():                               false,
}

func serverOptions(database *config.SQL, listen ports, tlsConfig *tls.Config, logger *serverLogger) []temporal.ServerOption {
	return []temporal.ServerOption{
		temporal.WithConfig(serverConfig(database, listen)),
		temporal.ForServices([]string{
			string(primitives.FrontendService), string(primitives.HistoryService), string(primitives.MatchingService),
		}),
		// Without static hosts, a restart after a crash waits for the dead members to time out.
		temporal.WithStaticHosts(map[primitives.ServiceName]static.Hosts{
			primitives.FrontendService: static.SingleLocalHost(address(listen.frontend)),
			primitives.HistoryService:  static.SingleLocalHost(address(listen.history)),
			primitives.MatchingService: static.SingleLocalHost(address(listen.matching)),
			// The entry is required, though this service never starts.
			primitives.WorkerService: static.SingleLocalHost(address(0)),
		}),
		temporal.WithTLSConfigFactory(mutualTLS{tlsConfig}),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.WithDynamicConfigClient(settings),
		temporal.WithCustomVisibilityStoreFactory(noVisibility{}),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithLogger(logger),
	}
}

func serverConfig(database *config.SQL, listen ports) *config.Config {
	service := func(port int) config.Service {
		return config.Service{RPC: config.RPC{BindOnIP: loopback, GRPCPort: port}}
	}
	return &config.Config{
		Persistence: config.Persistence{
			NumHistoryShards: historyShards,
			DefaultStore:     "default",
			VisibilityStore:  "visibility",
			DataStores: map[string]config.DataStore{
				"default":    {SQL: database},
				"visibility": {CustomDataStoreConfig: &config.CustomDatastoreConfig{IndexName: noVisibilityName}},
			},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10,
			MasterClusterName:        clusterName,
			CurrentClusterName:       clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: address(listen.frontend)},
			},
		},
		Services: map[string]config.Service{
			string(primitives.FrontendService): service(listen.frontend),
			string(primitives.HistoryService):  service(listen.history),
			string(primitives.MatchingService): service(listen.matching),
		},
		PublicClient: config.PublicClient{HostPort: address(listen.frontend)},
	}
}
