package mongoclient

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// MemberView is the replica set as one member sees it.
type MemberView struct {
	Members []MemberState `bson:"members"`
}

// MemberState is one line of a MemberView.
type MemberState struct {
	Host  string `bson:"name"`
	State string `bson:"stateStr"`
}

// AgreedPrimary returns the index of the primary, given each host's view in the same order.
func AgreedPrimary(hosts []string, views []MemberView) (int, error) {
	agreed := ""
	for i, view := range views {
		primary, err := view.primaryAmong(hosts)
		if err != nil {
			return 0, fmt.Errorf("%s sees %w", hosts[i], err)
		}
		if i > 0 && primary != agreed {
			return 0, fmt.Errorf("%s sees %s as primary, but %s sees %s", hosts[0], agreed, hosts[i], primary)
		}
		agreed = primary
	}
	if agreed == "" {
		return 0, errors.New("no member was asked")
	}
	return slices.Index(hosts, agreed), nil
}

func (v MemberView) primaryAmong(hosts []string) (string, error) {
	var listed, primaries []string
	for _, m := range v.Members {
		listed = append(listed, m.Host)
		switch m.State {
		case "PRIMARY":
			primaries = append(primaries, m.Host)
		case "SECONDARY":
		default:
			return "", fmt.Errorf("%s in state %s", m.Host, m.State)
		}
	}
	slices.Sort(listed)
	if !slices.Equal(listed, slices.Sorted(slices.Values(hosts))) {
		return "", fmt.Errorf("the members %v, not %v", listed, hosts)
	}
	if len(primaries) != 1 {
		return "", fmt.Errorf("%d primaries", len(primaries))
	}
	return primaries[0], nil
}

// Hello is what a member tells anyone of itself and its set.
type Hello struct {
	Primary   bool `bson:"isWritablePrimary"`
	Secondary bool `bson:"secondary"`
	// Electable are the members that can become primary, each of which has a vote. A removed member lists none.
	Electable []string `bson:"hosts"`
}

// SayHello asks one member, which needs no account.
func SayHello(ctx context.Context, direct *options.ClientOptions) (hello Hello, err error) {
	err = Attempt(ctx, direct.SetServerMonitoringMode(options.ServerMonitoringModePoll), "admin", func(ctx context.Context, db *mongo.Database) error {
		return db.RunCommand(ctx, Command("hello")).Decode(&hello)
	})
	return hello, err
}
