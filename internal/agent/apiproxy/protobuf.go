package apiproxy

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/assay/assay/internal/check/trace"
)

// protoCodec reads any kind as PartialObjectMetadata, since all keep their metadata in the same field.
type protoCodec struct{}

var (
	protoMagic = []byte("k8s\x00")
	// errBadProtobuf stands in for the decoder's own errors, which may quote the input.
	errBadProtobuf = errors.New("malformed protobuf")
)

// decode takes a method, since an interface would make the linker keep that method of every API type.
func decode(data []byte, unmarshal func([]byte) error) error {
	if unmarshal(data) != nil {
		return errBadProtobuf
	}
	return nil
}

func encoded(marshal func() ([]byte, error)) []byte {
	data, _ := marshal() // Strings and bytes always encode.
	return data
}

// unwrap opens the envelope that gives an object's type.
func unwrap(body []byte) (envelope runtime.Unknown, err error) {
	data, ok := bytes.CutPrefix(body, protoMagic)
	if !ok {
		return envelope, errBadProtobuf
	}
	err = decode(data, envelope.Unmarshal)
	return envelope, err
}

func objectOf(meta *metav1.ObjectMeta) trace.Object {
	return trace.Object{
		Namespace: meta.Namespace, Name: meta.Name, UID: string(meta.UID), Version: meta.ResourceVersion, Deleting: !meta.DeletionTimestamp.IsZero(),
	}
}

func (protoCodec) summarize(body []byte, list bool) (summary, error) {
	var s summary
	switch envelope, err := unwrap(body); {
	case err != nil:
		return s, err
	case envelope.Kind == "Status":
		var doc metav1.Status
		err = decode(envelope.Raw, doc.Unmarshal)
		return status(doc).summary(), err
	case list:
		var doc metav1.PartialObjectMetadataList
		err = decode(envelope.Raw, doc.Unmarshal)
		s.version = doc.ResourceVersion
		for i := range doc.Items {
			s.add(objectOf(&doc.Items[i].ObjectMeta))
		}
		return s, err
	default:
		var doc metav1.PartialObjectMetadata
		err = decode(envelope.Raw, doc.Unmarshal)
		s.version = doc.ResourceVersion
		s.add(objectOf(&doc.ObjectMeta))
		return s, err
	}
}

func (protoCodec) deleteOptions(body []byte, eviction bool) (deleteOptions, error) {
	var options metav1.DeleteOptions
	into := options.Unmarshal
	if eviction {
		into = (&policyv1.Eviction{DeleteOptions: &options}).Unmarshal
	}
	envelope, err := unwrap(body)
	if err == nil {
		err = decode(envelope.Raw, into)
	}
	only := ptr.Deref(options.Preconditions, metav1.Preconditions{})
	return deleteOptions{trace.Preconditions{UID: string(ptr.Deref(only.UID, "")), ResourceVersion: ptr.Deref(only.ResourceVersion, "")}, options.DryRun}, err
}

// listItems is the number of the field that holds the items, in a list of any kind.
const listItems = 2

func (protoCodec) split(list []byte) (items [][]byte, bookmark []byte, err error) {
	var doc metav1.PartialObjectMetadataList
	envelope, err := unwrap(list)
	if err != nil || decode(envelope.Raw, doc.Unmarshal) != nil {
		return nil, nil, errBadProtobuf
	}
	wrap := func(raw []byte) []byte {
		kind := runtime.TypeMeta{APIVersion: envelope.APIVersion, Kind: strings.TrimSuffix(envelope.Kind, "List")}
		return slices.Concat(protoMagic, encoded((&runtime.Unknown{TypeMeta: kind, Raw: raw}).Marshal))
	}
	// No generated type keeps the items whole.
	for rest := envelope.Raw; len(rest) > 0; {
		number, _, size := protowire.ConsumeField(rest)
		if size < 0 {
			return nil, nil, errBadProtobuf
		}
		if _, _, tagSize := protowire.ConsumeTag(rest); number == listItems {
			item, _ := protowire.ConsumeBytes(rest[tagSize:])
			items = append(items, wrap(item))
		}
		rest = rest[size:]
	}
	meta := metav1.ObjectMeta{ResourceVersion: doc.ResourceVersion, Annotations: map[string]string{metav1.InitialEventsAnnotationKey: "true"}}
	return items, wrap(encoded((&metav1.PartialObjectMetadata{ObjectMeta: meta}).Marshal)), nil
}

const lengthPrefix = 4

func (protoCodec) readEvent(r *bufio.Reader) (event, error) {
	prefix := make([]byte, lengthPrefix)
	if _, err := io.ReadFull(r, prefix); err != nil {
		return event{}, err
	}
	size := binary.BigEndian.Uint32(prefix)
	if size > maxBody {
		return event{}, errEventTooLarge
	}
	wire := slices.Concat(prefix, make([]byte, size))
	if _, err := io.ReadFull(r, wire[lengthPrefix:]); err != nil {
		return event{}, io.ErrUnexpectedEOF
	}
	var e metav1.WatchEvent
	err := decode(wire[lengthPrefix:], e.Unmarshal)
	return event{eventType: e.Type, object: e.Object.Raw, wire: wire}, err
}

func (protoCodec) frame(eventType string, object []byte) []byte {
	body := encoded((&metav1.WatchEvent{Type: eventType, Object: runtime.RawExtension{Raw: object}}).Marshal)
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}
