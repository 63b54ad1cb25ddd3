package replset

import (
	"context"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"
	"k8s.io/apimachinery/pkg/util/version"
)

// Series returns the release series that the member runs, such as "8.0".
func (m *Member) Series(ctx context.Context) (string, error) {
	var build struct {
		Version [4]int `bson:"versionArray"`
	}
	err := m.Run(ctx, bson.D{{Key: "buildInfo", Value: 1}}, &build)
	return fmt.Sprintf("%d.%d", build.Version[0], build.Version[1]), err
}

// Compatibility returns the feature compatibility version. While that is being changed, it is the lower one.
func (m *Member) Compatibility(ctx context.Context) (string, error) {
	var answer struct {
		Setting struct {
			Version string `bson:"version"`
		} `bson:"featureCompatibilityVersion"`
	}
	err := m.Run(ctx, bson.D{{Key: "getParameter", Value: 1}, {Key: "featureCompatibilityVersion", Value: 1}}, &answer)
	return answer.Setting.Version, err
}

// SetCompatibility sets it through the primary. Asking again finishes a change that was interrupted.
func (m *Member) SetCompatibility(ctx context.Context, series string) error {
	to, err := version.ParseGeneric(series)
	if err != nil {
		return err
	}
	command := bson.D{{Key: "setFeatureCompatibilityVersion", Value: series}}
	if to.Major() >= 7 { // earlier ones refuse the field
		command = append(command, bson.E{Key: "confirm", Value: true})
	}
	return m.Run(ctx, command, nil)
}
