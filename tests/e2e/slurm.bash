# A Slurm cluster of the tests' own: munged, slurmctld and two slurmd, on loopback.
# shellcheck shell=bash

PATH=$PATH:/usr/sbin

need_slurm() {
    local program
    for program in munged slurmctld slurmd salloc srun; do
        command -v "$program" >/dev/null || skip "needs $program (Debian: munge slurmctld slurmd slurm-client)"
    done
}

# Prints a port, below those that the kernel hands out, that is free like the two after it.
free_ports() {
    local port
    while port=$((20000 + RANDOM % 10000)); do
        grep -qE "^ *[0-9]+: [0-9A-F]+:($(printf '%04X|%04X|%04X' $port $((port + 1)) $((port + 2)))) " \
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
    [[ $(sinfo -h -p main -o '%D %t' 2>/dev/null) == '2 idle' ]]
}

# The nodes n1 and n2 have 2 CPUs and 4000 MB each. They are in "main", in "closed", where jobs stay
# queued, and n1 is alone in "small". The folder's name is short, since it holds sockets.
start_cluster() {
    local port user
    port=$(free_ports) user=$(id -un)
    CLUSTER=$(mktemp -d /tmp/cubuild-slurm.XXXXXX)
    export CLUSTER SLURM_CONF=$CLUSTER/slurm.conf
    chmod 755 "$CLUSTER"
    mkdir "$CLUSTER"/{state,n1,n2}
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
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=$((port + 1)) CPUs=2 RealMemory=4000
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=$((port + 2)) CPUs=2 RealMemory=4000
PartitionName=main Nodes=n1,n2 Default=YES
PartitionName=small Nodes=n1
PartitionName=closed Nodes=n1,n2 State=DOWN
CONF
    daemon munged munged --foreground --socket "$CLUSTER/munge" --key-file "$CLUSTER/key" \
        --pid-file "$CLUSTER/munged.pid" --seed-file "$CLUSTER/seed"
    wait_for test -S "$CLUSTER/munge"
    daemon slurmctld slurmctld -D
    daemon n1 slurmd -D -N n1
    daemon n2 slurmd -D -N n2
    wait_for nodes_are_idle
}

stop_cluster() {
    local name
    [[ -n ${CLUSTER:-} ]] || return 0
    for name in n1 n2 slurmctld munged; do
        stop_daemon $name
    done
    rm -rf "$CLUSTER"
}
