package steps

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	corev1 "k8s.io/api/core/v1"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/scenarios/sdk"
)

// ErrDown is a member that was shown not to serve. Any other error leaves that open.
var ErrDown = errors.New("was down")

// AskMember returns nil if a pod's member is a primary or a secondary. It goes to the pod's address, since DNS lags behind a new pod.
func AskMember(ctx context.Context, db *sdk.Database, pod *corev1.Pod) error {
	i := slices.Index(sdk.PodNames(db.Members), pod.Name)
	if i < 0 {
		// A pod of a new name has no known host, so its readiness must do.
		if !kube.PodReady(pod) {
			return fmt.Errorf("%w (%s)", ErrDown, kube.DescribePod(pod))
		}
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, sdk.Patience)
	defer cancel()
	dialer := toAddress{db.Dialer, pod.Status.PodIP}
	// The driver would try again until mongod is there.
	conn, err := dialer.DialContext(ctx, "tcp", db.Members[i].Host)
	if err != nil && strings.Contains(err.Error(), "connection refused") {
		return fmt.Errorf("%w (its mongod did not listen yet)", ErrDown)
	} else if err != nil {
		return err
	}
	_ = conn.Close()
	anonymous := db.Direct(db.Members[i], db.Application).SetDialer(dialer)
	anonymous.Auth = nil
	return mongodb.WithClient(ctx, anonymous, func(c *mongo.Client) error {
		var hello struct {
			Primary   bool `bson:"isWritablePrimary"`
			Secondary bool `bson:"secondary"`
		}
		err := c.Database("admin").RunCommand(ctx, mongodb.Command("hello")).Decode(&hello)
		if err == nil && !hello.Primary && !hello.Secondary {
			return fmt.Errorf("%w (its mongod was neither primary nor secondary)", ErrDown)
		}
		return err
	})
}

// toAddress dials one IP address, whatever host it is given.
type toAddress struct {
	dialer options.ContextDialer
	ip     string
}

func (d toAddress) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		port = "27017"
	}
	return d.dialer.DialContext(ctx, network, net.JoinHostPort(d.ip, port))
}
