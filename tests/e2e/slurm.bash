# A Slurm cluster of the tests' own: munged, slurmctld and three slurmd, on loopback.
# shellcheck shell=bash

PATH=$PATH:/usr/sbin

has_slurm() {
    hash munged slurmctld slurmd salloc srun 2>/dev/null
}

need_slurm() {
    has_slurm || skip "needs Slurm (Debian: munge slurmctld slurmd slurm-client)"
}

# Prints a port, below those that the kernel hands out, that is free like the three after it.
free_ports() {
    local port
    while port=$((20000 + RANDOM % 10000)); do
        grep -qE "^ *[0-9]+: [0-9A-F]+:($(printf '%04X|%04X|%04X|%04X' $port $((port + 1)) $((port + 2)) $((port + 3)))) " \
            /proc/net/tcp || break
    done
    echo $port
}

# daemon NAME COMMAND...
daemon() {
    "${@:2}" </dev/null >>"$CLUSTER/$1.log" 2>&1 3>&- &
    echo $! >"$CLUSTER/$1.id"
}

stop_daemon() {
    local id try
    [[ -f $CLUSTER/$1.id ]] || return 0
    id=$(<"$CLUSTER/$1.id")
    rm "$CLUSTER/$1.id"
    kill "$id" 2>/dev/null || return 0
    for ((try = 0; try < 100; try++)); do
        grep -qs '^State:.[^Z]' "/proc/$id/status" || return 0
        sleep 0.05
    done
    kill -KILL "$id"
}

nodes_are_idle() {
    [[ $(sinfo -h -p main,odd -o '%D %t' 2>/dev/null) == '3 idle' ]]
}

can_mount() {
    unshare -m mount --bind "$CLUSTER/apart-n2" "$CLUSTER/apart" 2>/dev/null
}

# The nodes n1 and n2 have 2 CPUs and 4000 MB each. They are in "main", in "closed", where jobs stay
# queued, and in "urgent", whose jobs pre-empt the others. Where we can mount, n2 sees
# $CLUSTER/apart-n2 as $CLUSTER/apart. n3, in "odd", has one core of two CPUs and was not told its
# memory. The folder's name is short, since it holds sockets.
start_cluster() {
    local port user
    unset "${!SLURM_@}" "${!SALLOC_@}" "${!SBATCH_@}" "${!SQUEUE_@}" "${!SINFO_@}" "${!SCANCEL_@}"
    port=$(free_ports) user=$(id -un)
    CLUSTER=$(mktemp -d /tmp/cubuild-slurm.XXXXXX)
    export CLUSTER SLURM_CONF=$CLUSTER/slurm.conf
    chmod 755 "$CLUSTER"
    mkdir "$CLUSTER"/{state,n1,n2,n3,apart,apart-n2}
    (umask 077 && head -c 128 /dev/urandom >"$CLUSTER/key")
    cat >"$SLURM_CONF" <<CONF
ClusterName=tests
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$port
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$user
SlurmdUser=$user
AuthInfo=socket=$CLUSTER/munge
StateSaveLocation=$CLUSTER/state
SlurmdSpoolDir=$CLUSTER/%n
SlurmctldPidFile=$CLUSTER/slurmctld.pid
SlurmdPidFile=$CLUSTER/%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
ReturnToService=2
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=$((port + 1)) CPUs=2 RealMemory=4000
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=$((port + 2)) CPUs=2 RealMemory=4000
NodeName=n3 NodeHostname=localhost NodeAddr=127.0.0.1 Port=$((port + 3)) CPUs=2 Sockets=1 ThreadsPerCore=2
PartitionName=odd Nodes=n3
PartitionName=main Nodes=n1,n2 Default=YES
PartitionName=urgent Nodes=n1,n2 PriorityTier=2
PartitionName=closed Nodes=n1,n2 State=DOWN
CONF
    daemon munged munged --foreground --socket "$CLUSTER/munge" --key-file "$CLUSTER/key" \
        --pid-file "$CLUSTER/munged.pid" --seed-file "$CLUSTER/seed"
    wait_for test -S "$CLUSTER/munge"
    daemon slurmctld slurmctld -D
    daemon n1 slurmd -D -N n1
    daemon n3 slurmd -D -N n3
    if can_mount; then
        # shellcheck disable=SC2016 # the inner shell expands it
        daemon n2 unshare -m sh -c 'mount --bind "$0-n2" "$0" && exec slurmd -D -N n2' "$CLUSTER/apart"
    else
        daemon n2 slurmd -D -N n2
    fi
    wait_for nodes_are_idle
}

stop_cluster() {
    local name
    [[ -n ${CLUSTER:-} ]] || return 0
    for name in n1 n2 n3 slurmctld munged; do
        stop_daemon $name
    done
    rm -rf "$CLUSTER"
}
