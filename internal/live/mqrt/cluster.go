package mqrt

import (
	"errors"
	"fmt"
)

// RoleVariable makes a program use the MSMQ service of a failover cluster role.
// Without it, the program gets the node's own service, which has other queues.
const RoleVariable = "_CLUSTER_NETWORK_NAME_"

// HowToReachRole completes a sentence about a failover cluster role.
const HowToReachRole = "on the node that owns the role, set $env:" + RoleVariable + " to the role's network name and run the command again"

// ClusterHint is a sentence for when a queue is not found. It is empty unless a cluster role may hold the queue.
func (m Machine) ClusterHint() string {
	if !m.NodeOfCluster {
		return ""
	}
	return "This is a cluster node's own MSMQ service, which does not have the queues of a cluster role: " + HowToReachRole
}

// IsRoleUnreached reports whether a service did not answer on a cluster node, where a role's service may well be running.
func IsRoleUnreached(err error) bool {
	_, ok := errors.AsType[roleUnreachedError](err)
	return ok
}

// roleUnreachedError is [ErrServiceNotAvailable] on a cluster node. It does not advise starting
// the node's own service: that one would answer, and show none of the role's messages.
type roleUnreachedError struct {
	// role is the value of RoleVariable, if any.
	role string
}

func (e roleUnreachedError) Unwrap() error { return ErrServiceNotAvailable }

func (e roleUnreachedError) Error() string {
	text := "this machine is a cluster node and its own Message Queuing service is not running, so the queues probably belong to a cluster role; " + HowToReachRole
	if e.role != "" {
		text = fmt.Sprintf("the Message Queuing service of the cluster role %q does not answer; check that $env:%s is the role's network name, "+
			"and that Get-ClusterGroup shows the role online on this node", e.role, RoleVariable)
	}
	return withCode(text, ErrServiceNotAvailable)
}
