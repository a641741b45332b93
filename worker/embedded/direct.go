package embedded

import (
	"context"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
)

// switchboard answers gRPC calls from inside this process by calling their handlers, which
// spares each a trip through HTTP/2, TLS and the kernel. It is filled before the server starts.
type switchboard map[string]func(ctx context.Context, decode func(any) error) (any, error)

// add routes a service's methods to its handler, through the interceptors.
func (s switchboard) add(service *grpc.ServiceDesc, handler any, interceptors []grpc.UnaryServerInterceptor) {
	chained := func(ctx context.Context, request any, info *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
		for _, interceptor := range slices.Backward(interceptors) {
			inner := next
			next = func(ctx context.Context, request any) (any, error) { return interceptor(ctx, request, info, inner) }
		}
		return next(ctx, request)
	}
	for _, method := range service.Methods {
		s["/"+service.ServiceName+"/"+method.MethodName] = func(ctx context.Context, decode func(any) error) (any, error) {
			return method.Handler(handler, ctx, decode, chained)
		}
	}
}

// dialOption must come after a connection's other interceptors, since it ends their chain.
func (s switchboard) dialOption() grpc.DialOption { return grpc.WithChainUnaryInterceptor(s.call) }

func (s switchboard) call(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, send grpc.UnaryInvoker, options ...grpc.CallOption) error {
	handle, ok := s[method]
	if !ok {
		return send(ctx, method, request, reply, conn, options...)
	}
	// The handler sees the headers as received, and a context that ends with the call.
	headers, _ := metadata.FromOutgoingContext(ctx)
	ctx, cancel := context.WithCancel(metadata.NewIncomingContext(metadata.NewOutgoingContext(ctx, nil), headers))
	defer cancel()
	response, err := handle(ctx, func(into any) error { return transcribe(request, into) })
	if err != nil {
		return err
	}
	return transcribe(response, reply)
}

// transcribe copies by way of the wire format, since some replies are sent as one type and read as another.
func transcribe(from, into any) error {
	wire, err := proto.Marshal(from.(proto.Message))
	if err != nil {
		return err
	}
	return proto.Unmarshal(wire, into.(proto.Message))
}
