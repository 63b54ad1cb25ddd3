package fault

import (
	"context"
	"fmt"
)

// exitKilled is the exit code that a runtime reports for SIGKILL.
const exitKilled = 137

// meshKill has Chaos Mesh kill a container, and takes the kubelet's word for whether it did.
type meshKill struct {
	victim
	experiment *experiment
	cue        func(context.Context) error
}

func (k *meshKill) prepare(ctx context.Context) (string, error) {
	_, chain, err := k.verify(ctx, k.config.Conn)
	if err != nil || k.cue == nil {
		return chain, err
	}
	if err := k.cue(ctx); err != nil {
		return "", err
	}
	_, chain, err = k.verify(ctx, k.config.Conn)
	return chain, err
}

func (k *meshKill) strike(ctx context.Context) (string, error) {
	k.announce()
	return k.experiment.start(ctx)
}

func (k *meshKill) confirm(ctx context.Context) (string, error) {
	if err := k.experiment.holds(ctx); err != nil {
		return "", err
	}
	seen, code, err := k.awaitEnd(ctx)
	if err == nil && code != exitKilled {
		return "", fmt.Errorf("%s, so it was not killed", seen)
	}
	return seen, err
}

func (k *meshKill) release(ctx context.Context) (string, error) { return k.experiment.end(ctx) }

// meshDeletion has Chaos Mesh delete a pod, and reads the pod to see whether it did.
type meshDeletion struct {
	deletion
	experiment *experiment
}

func (d meshDeletion) prepare(ctx context.Context) (string, error) {
	if err := d.noteEarlier(ctx); err != nil {
		return "", err
	}
	pod, chain, err := d.verify(ctx, d.config.Conn)
	if err == nil {
		d.experiment.chaosObject = podKillObject(d.config, d.Target, pod)
	}
	return chain, err
}

func (d meshDeletion) strike(ctx context.Context) (string, error) { return d.experiment.start(ctx) }

func (d meshDeletion) confirm(ctx context.Context) (string, error) {
	if err := d.experiment.holds(ctx); err != nil {
		return "", err
	}
	return d.deletion.confirm(ctx)
}

func (d meshDeletion) release(ctx context.Context) (string, error) { return d.experiment.end(ctx) }
