package replset

import (
	"context"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

// peer is another member, as one sees it in replSetGetStatus.
type peer struct {
	Address string `bson:"name"`
	Self    bool   `bson:"self"`
	State   string `bson:"stateStr"`
	// Heard is when its last heartbeat came, or the start of 1970.
	Heard time.Time `bson:"lastHeartbeatRecv"`
}

// Unheard returns the serving members that have not yet reached this one.
func Unheard(ctx context.Context, c *mongo.Client) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var status struct {
		Members []peer `bson:"members"`
	}
	err := Run(ctx, c, bson.D{{Key: "replSetGetStatus", Value: 1}}, &status)
	return unheard(status.Members), err
}

func unheard(members []peer) (addresses []string) {
	for _, p := range members {
		if !p.Self && (p.State == "PRIMARY" || p.State == "SECONDARY") && p.Heard.Unix() <= 0 {
			addresses = append(addresses, p.Address)
		}
	}
	return addresses
}
