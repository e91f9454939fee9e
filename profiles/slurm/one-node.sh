#!/bin/sh
# Start or stop a one-node Slurm that listens on loopback only and keeps all its files in FOLDER.
# It needs Debian's slurm-wlm and munge, and runs as whoever calls it.
set -eu
PATH=$PATH:/usr/sbin

fail() {
    echo "$0: $1" >&2
    exit 1
}

[ $# -eq 2 ] || fail "usage: start|stop FOLDER"
folder=$(realpath -m "$2")
export SLURM_CONF="$folder/slurm.conf"

running() {
    pid=$(cat "$folder/$1.pid" 2>/dev/null) && ps -o stat=,comm= -p "$pid" | grep -q "^[^Z]* $1$"
}

stop() {
    if running slurmctld; then
        scancel --user "$(id -un)" || true
        for _ in $(seq 30); do [ -n "$(squeue -h)" ] || break; sleep 1; done
    fi
    for daemon in slurmd slurmctld munged; do
        if running $daemon; then kill "$pid"; fi
        for _ in $(seq 100); do running $daemon || break; sleep 0.1; done
        if running $daemon; then fail "$daemon ($pid) does not stop"; fi
    done
}

start() {
    for program in munged slurmctld slurmd; do
        command -v $program >/dev/null || fail "$program is missing; install slurm-wlm and munge"
    done
    if running munged; then fail "already running in $folder"; fi
    # Slurm binds either to every address, or to the one that the host's name resolves to.
    host=$(hostname -s)
    address=$(getent ahostsv4 "$(hostname)" | awk 'NR == 1 { print $1 }')
    case $address in 127.*) ;; *) fail "$(hostname) must resolve to loopback, not '$address'" ;; esac

    mkdir -p "$folder/state" "$folder/spool" "$folder/bin"
    # Inside a job, Snakemake's executor drops SLURM_CONF before it calls srun.
    printf '#!/bin/sh\nSLURM_CONF="%s" exec "%s" "$@"\n' "$SLURM_CONF" \
        "$(dirname "$(command -v sbatch)")/srun" >"$folder/bin/srun"
    chmod +x "$folder/bin/srun"
    echo "export SLURM_CONF=\"$SLURM_CONF\" PATH=\"$folder/bin:\$PATH\"" >"$folder/env"
    (umask 077 && head -c 128 /dev/urandom >"$folder/munge.key")
    cat >"$SLURM_CONF" <<END
ClusterName=trial
SlurmctldHost=$host($address)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
ReturnToService=2
$(slurmd -C | head -n 1) NodeAddr=$address
PartitionName=trial Nodes=ALL Default=YES
END
    trap stop EXIT
    munged --socket "$folder/munge.socket" --key-file "$folder/munge.key" \
        --pid-file "$folder/munged.pid" --log-file "$folder/munged.log" --seed-file "$folder/seed"
    slurmctld -c
    slurmd -c
    for _ in $(seq 30); do
        if [ "$(sinfo -h -o %t)" = idle ]; then
            trap - EXIT
            echo "Slurm is up. To use it: . $folder/env"
            return
        fi
        sleep 1
    done
    fail "the node did not come up; see the logs in $folder"
}

case $1 in start | stop) "$1" ;; *) fail "usage: start|stop FOLDER" ;; esac
