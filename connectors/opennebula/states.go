package opennebula

import (
	"slices"
	"strconv"
	"strings"

	"example.com/spanglass/internal/inventory"
)

const stateActive = 3

// Each list is indexed by OpenNebula's number. An empty name is a number that is not in use.
var (
	vmStates = []string{
		"init", "pending", "hold", "", "stopped", "suspended", "done", "", "poweroff", "undeployed",
		10: "cloning", "cloning_failure",
	}
	// An active VM is described by its LCM_STATE.
	lcmStates = []string{
		"lcm_init", "prolog", "boot", "running", "migrate", "save_stop", "save_suspend", "save_migrate",
		"prolog_migrate", "prolog_resume",
		10: "epilog_stop", "epilog", "shutdown", "", "", "cleanup_resubmit", "unknown", "hotplug", "shutdown_poweroff",
		"boot_unknown",
		20: "boot_poweroff", "boot_suspended", "boot_stopped", "cleanup_delete", "hotplug_snapshot", "hotplug_nic",
		"hotplug_saveas", "hotplug_saveas_poweroff", "hotplug_saveas_suspended", "shutdown_undeploy",
		30: "epilog_undeploy", "prolog_undeploy", "boot_undeploy", "hotplug_prolog_poweroff", "hotplug_epilog_poweroff",
		"boot_migrate", "boot_failure", "boot_migrate_failure", "prolog_migrate_failure", "prolog_failure",
		40: "epilog_failure", "epilog_stop_failure", "epilog_undeploy_failure", "prolog_migrate_poweroff",
		"prolog_migrate_poweroff_failure", "prolog_migrate_suspend", "prolog_migrate_suspend_failure",
		"boot_undeploy_failure", "boot_stopped_failure", "prolog_resume_failure",
		50: "prolog_undeploy_failure", "disk_snapshot_poweroff", "disk_snapshot_revert_poweroff",
		"disk_snapshot_delete_poweroff", "disk_snapshot_suspended", "", "disk_snapshot_delete_suspended",
		"disk_snapshot", "", "disk_snapshot_delete",
		60: "prolog_migrate_unknown", "prolog_migrate_unknown_failure", "disk_resize", "disk_resize_poweroff",
		"disk_resize_undeployed", "hotplug_nic_poweroff", "hotplug_resize", "hotplug_saveas_undeployed",
		"hotplug_saveas_stopped", "backup",
		70: "backup_poweroff", "restore",
	}
	// The retired monitoring_* states were each another state during a poll, and are named as that one.
	hostStates      = []string{"init", "monitored", "monitored", "error", "disabled", "error", "init", "disabled", "offline"}
	datastoreTypes  = []string{"image", "system", "file", "backup"}
	datastoreStates = []string{"ready", "disabled"}
	networkStates   = []string{"init", "ready", "lock_create", "lock_delete", "done", "error", "update_failure"}
	lockLevels      = []string{1: "use", "manage", "admin"}
	raftRoles       = []string{"solo", "candidate", "follower", "leader"}
	// Only the actions that can end a stay on a host. A resume is named only if it failed.
	historyActions = []string{
		1: "migrate", 2: "live_migrate", 5: "undeploy", 6: "undeploy_hard", 9: "stop", 10: "suspend", 11: "failed_resume",
		13: "delete", 14: "delete_recreate", 19: "poweroff", 20: "poweroff_hard", 21: "disk_attach", 22: "disk_detach",
		23: "nic_attach", 24: "nic_detach", 25: "disk_snapshot_create", 26: "disk_snapshot_delete", 27: "terminate",
		28: "terminate_hard", 29: "disk_resize", 35: "resize", 41: "disk_snapshot_revert", 42: "recover", 43: "retry",
		44: inventory.EndedFoundDown, 46: "alias_attach", 47: "alias_detach", 48: "poweroff_migrate", 49: "poweroff_hard_migrate",
		50: "backup", 58: "pci_attach", 59: "pci_detach", 60: "restore", 61: "exec", 62: "exec_retry", 63: "exec_cancel",
	}
)

// nameOf keeps a number that this release does not know in sight, as prefix_number.
func nameOf(names []string, code int, prefix string) string {
	if code >= 0 && code < len(names) && names[code] != "" {
		return names[code]
	}
	return prefix + "_" + strconv.Itoa(code)
}

// GuestStates lists every state that a guest can be in.
func GuestStates() []string {
	return slices.DeleteFunc(slices.Concat(vmStates, lcmStates), func(name string) bool { return name == "" })
}

func guestState(state, lcmState int) string {
	if state == stateActive {
		return nameOf(lcmStates, lcmState, "lcm_state")
	}
	return nameOf(vmStates, state, "state")
}

func phaseOf(state string) inventory.Phase {
	switch state {
	case "init", "pending", "hold", "cloning":
		return inventory.Waiting
	case "running", "migrate", "backup", "hotplug", "hotplug_snapshot", "hotplug_nic", "hotplug_saveas", "hotplug_resize",
		"disk_snapshot", "disk_snapshot_delete", "disk_resize":
		return inventory.Running
	case "poweroff", "suspended", "stopped", "undeployed":
		return inventory.Off
	case "unknown":
		return inventory.Lost
	case "done":
		return inventory.Terminated
	}
	if strings.HasSuffix(state, "_failure") {
		return inventory.Failed
	}
	return inventory.Changing
}

// holdsHost reports whether a VM is still on the host of its last history record.
func holdsHost(state int) bool {
	const suspended, poweroff = 5, 8
	return state == stateActive || state == suspended || state == poweroff
}
