// Command starter does beside a mongod what a person would do once in a shell: it initiates the replica
// set and makes the accounts. It then serves a readiness probe and metrics, and never touches the set again.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

const (
	codeUnauthorized       = 13
	codeAlreadyInitialized = 23
	codeUserExists         = 51003
	// lateness is how long the application's account is missing from a set that says that it is ready.
	lateness = 8 * time.Second
)

var (
	pod      = os.Getenv("POD")
	root     = options.Credential{Username: "root", Password: os.Getenv("ROOT_PHRASE"), AuthSource: "admin"}
	probe    = options.Credential{Username: "probe", Password: os.Getenv("ROOT_PHRASE"), AuthSource: "shop"}
	customer = options.Credential{Username: "till", Password: os.Getenv("SHOP_PHRASE"), AuthSource: "shop"}
)

// awaitName is all that the program does as an init container.
func awaitName(address string) {
	for tick := time.Tick(100 * time.Millisecond); ; <-tick {
		if found, _ := net.LookupHost(pod + ".peers"); slices.Equal(found, []string{address}) {
			return
		}
	}
}

func main() {
	if address := os.Getenv("AWAIT_ADDRESS"); address != "" {
		awaitName(address)
		return
	}
	delay, err := time.ParseDuration(os.Getenv("DELAY"))
	if err != nil {
		log.Fatal(err)
	}
	time.Sleep(delay)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	for tick := time.Tick(time.Second); ctx.Err() == nil; <-tick {
		// The last account to be made shows that a member has caught up, after a restart too.
		err := run(ctx, &probe, "shop", bson.D{{Key: "listCollections", Value: 1}})
		if err == nil {
			go func() {
				log.Fatal(http.ListenAndServe(":8080", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
			}()
			go func() { log.Fatal(serveMetrics()) }()
			if strings.HasSuffix(pod, "-0") {
				time.AfterFunc(lateness, func() {
					log.Print("making the application's account: ", run(ctx, &root, "shop", createUser(customer, "readWrite"), codeUserExists))
				})
			}
			<-ctx.Done()
			return
		}
		if set, first := strings.CutSuffix(pod, "-0"); first {
			err = errors.Join(err, setUp(ctx, set))
		}
		log.Printf("%.300s", err)
	}
}

// setUp can be repeated from any point.
func setUp(ctx context.Context, set string) error {
	count, err := strconv.Atoi(os.Getenv("MEMBERS"))
	if err != nil {
		return err
	}
	host := func(i int) bson.M { return bson.M{"_id": i, "host": fmt.Sprintf("%s-%d.peers:27117", set, i)} }
	// One member elects itself at once, and so is the one on which the first account can be made.
	config := bson.M{"_id": "rs0", "members": bson.A{host(0)}}
	if err := run(ctx, nil, "admin", bson.D{{Key: "replSetInitiate", Value: config}}, codeAlreadyInitialized, codeUnauthorized); err != nil {
		return err
	}
	if err := run(ctx, nil, "admin", createUser(root, "root"), codeUnauthorized); err != nil {
		return err
	}
	// MongoDB takes one new voter at a time.
	for members := (bson.A{host(0)}); len(members) < count; {
		members = append(members, host(len(members)))
		if err := grow(ctx, members); err != nil {
			return err
		}
	}
	dba := bson.D{{Key: "createUser", Value: "CN=dba,O=clients"}, {Key: "roles", Value: bson.A{bson.M{"role": "root", "db": "admin"}}}}
	if err := run(ctx, &root, "$external", dba, codeUserExists); err != nil {
		return err
	}
	return run(ctx, &root, "shop", createUser(probe, "read"), codeUserExists)
}

func grow(ctx context.Context, members bson.A) error {
	return connected(ctx, &root, func(ctx context.Context, c *mongo.Client) error {
		var now struct {
			Config struct {
				Version int
				Members bson.A
			}
		}
		admin := c.Database("admin")
		err := admin.RunCommand(ctx, bson.D{{Key: "replSetGetConfig", Value: 1}}).Decode(&now)
		if err != nil || len(now.Config.Members) >= len(members) {
			return err
		}
		return admin.RunCommand(ctx, bson.D{{Key: "replSetReconfig", Value: bson.M{"_id": "rs0", "version": now.Config.Version + 1, "members": members}}}).Err()
	})
}

func createUser(account options.Credential, role string) bson.D {
	return bson.D{{Key: "createUser", Value: account.Username}, {Key: "pwd", Value: account.Password}, {Key: "roles", Value: bson.A{role}}}
}

// run sends a command. The codes are the answers that mean that it was done before.
func run(ctx context.Context, account *options.Credential, database string, command bson.D, done ...int) error {
	err := connected(ctx, account, func(ctx context.Context, c *mongo.Client) error {
		return c.Database(database).RunCommand(ctx, command).Err()
	})
	for _, code := range done {
		if answer, ok := errors.AsType[mongo.CommandError](err); ok && answer.HasErrorCode(code) {
			return nil
		}
	}
	return err
}

func connected(ctx context.Context, account *options.Credential, use func(context.Context, *mongo.Client) error) error {
	roots, own, err := identity("server.pem")
	if err != nil {
		return err
	}
	opts := options.Client().SetHosts([]string{"127.0.0.1:27117"}).SetDirect(true).SetServerSelectionTimeout(2 * time.Second).
		SetTLSConfig(&tls.Config{RootCAs: roots, Certificates: own, ServerName: pod + ".peers"})
	opts.Auth = account
	c, err := mongo.Connect(opts)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	return errors.Join(use(ctx, c), c.Disconnect(ctx))
}

func identity(file string) (*x509.CertPool, []tls.Certificate, error) {
	authority, unread := os.ReadFile("/trust/root.pem")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	own, err := tls.LoadX509KeyPair("/identity/"+file, "/identity/"+file)
	return roots, []tls.Certificate{own}, errors.Join(unread, err)
}
