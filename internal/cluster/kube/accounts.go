package kube

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
)

// AccountsGroup holds every service account. With ":NAMESPACE" after it, it holds those of a namespace.
const AccountsGroup = "system:serviceaccounts"

// Accounts says which service accounts the subject of a binding names. An empty namespace or name means all.
func Accounts(s rbacv1.Subject) (namespace, name string, ok bool) {
	switch parts := strings.Split(s.Name, ":"); {
	case s.Kind == rbacv1.ServiceAccountKind:
		return s.Namespace, s.Name, true
	case s.Kind == rbacv1.UserKind && len(parts) == 4 && strings.HasPrefix(s.Name, "system:serviceaccount:"):
		return parts[2], parts[3], true
	case s.Kind == rbacv1.GroupKind && len(parts) == 3 && strings.HasPrefix(s.Name, AccountsGroup+":"):
		return parts[2], "", true
	}
	return "", "", s.Kind == rbacv1.GroupKind && s.Name == AccountsGroup
}
