package embedded

import (
	"slices"

	otelresource "go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/server/api/historyservice/v1"
	"go.temporal.io/server/api/matchingservice/v1"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/resource"
	"go.temporal.io/server/service"
	"go.temporal.io/server/service/frontend"
	"go.temporal.io/server/service/history"
	"go.temporal.io/server/service/history/replication"
	"go.temporal.io/server/service/matching"
	"go.temporal.io/server/temporal"
	"go.uber.org/fx"
	"google.golang.org/grpc"
)

// serverModule is the stock server with its three services joined by the switchboard.
func serverModule(board switchboard) fx.Option {
	return fx.Options(
		temporal.TopLevelModule,
		// It would set up exporters from OTEL_* variables that were meant for other programs.
		fx.Decorate(func() []trace.SpanExporter { return nil }),
		// The stock providers take no options, so they are left with no service to make.
		fx.Decorate(func() resource.ServiceNames { return nil }),
		provideService(board, primitives.HistoryService, history.QueueModule, history.Module, replication.Module,
			fx.Invoke(func(handler historyservice.HistoryServiceServer, params service.GrpcServerOptionsParams) {
				board.add(&historyservice.HistoryService_ServiceDesc, handler, innerInterceptors(params))
			})),
		provideService(board, primitives.MatchingService, matching.Module,
			fx.Invoke(func(handler *matching.Handler, params service.GrpcServerOptionsParams) {
				board.add(&matchingservice.MatchingService_ServiceDesc, handler, innerInterceptors(params))
			})),
		provideService(board, primitives.FrontendService, frontend.Module, fx.Supply([]grpc.UnaryServerInterceptor(nil)),
			fx.Invoke(func(handler frontend.Handler, options frontend.GrpcServerOptions) {
				board.add(&workflowservice.WorkflowService_ServiceDesc, handler, options.UnaryInterceptors)
			})),
	)
}

func provideService(board switchboard, name primitives.ServiceName, modules ...fx.Option) fx.Option {
	dialDirectly := fx.Decorate(func() map[primitives.ServiceName][]grpc.DialOption {
		return map[primitives.ServiceName][]grpc.DialOption{
			primitives.HistoryService:  {board.dialOption()},
			primitives.MatchingService: {board.dialOption()},
		}
	})
	// The stock description of the process is only for traces, and fails for a user id that has no name.
	skipDescription := fx.Decorate(otelresource.Empty)
	return fx.Provide(func(params temporal.ServiceProviderParamsCommon) (temporal.ServicesGroupOut, error) {
		app := fx.New(params.GetCommonServiceOptions(name), dialDirectly, skipDescription, fx.Options(modules...))
		return temporal.NewService(app, name, params.Logger), app.Err()
	})
}

// innerInterceptors are those of the service's listener, less its rate limits and those that fill trailers.
func innerInterceptors(params service.GrpcServerOptionsParams) []grpc.UnaryServerInterceptor {
	return slices.Concat(
		[]grpc.UnaryServerInterceptor{params.ServiceErrorInterceptor.Intercept, params.TelemetryInterceptor.UnaryIntercept},
		params.AdditionalInterceptors,
		[]grpc.UnaryServerInterceptor{params.RetryableInterceptor.Intercept},
	)
}
