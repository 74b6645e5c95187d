#!/usr/bin/env bats
# ov-remote through srun, on a real Slurm with two nodes.

load ../helpers
load ../remote
load machines

slurm() {
    inside "$@" --noheader
}

both_are_idle() {
    [ "$(slurm sinfo --states=idle --format=%N 2>/dev/null)" = 'node[1-2]' ]
}

# Anyone may do anything here, which only a network of the test's own makes safe.
setup() {
    needs slurmctld slurmd srun ip
    new_project
    new_network
    local state=$BATS_TEST_TMPDIR/slurm
    mkdir -p "$state"/{control,node1,node2}
    export SLURM_CONF=$state/slurm.conf
    cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=control(10.99.0.1)
SlurmctldPort=16817
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/linear
SlurmdParameters=config_overrides
StateSaveLocation=$state/control
SlurmctldPidFile=$state/control.pid
SlurmdSpoolDir=$state/%n
SlurmdPidFile=$state/%n.pid
NodeName=node1 NodeAddr=10.99.0.1 Port=16818 CPUs=1
NodeName=node2 NodeAddr=10.99.0.1 Port=16819 CPUs=1
PartitionName=all Nodes=ALL Default=YES State=UP
CONF
    boot control slurmctld -D -i
    boot node1 slurmd -D -N node1
    boot node2 slurmd -D -N node2
    wait_until both_are_idle
    configure workers.launcher 'srun --chdir=/ --job-name=overseer'
    configure workers.silence_secs 5
}

@test "a queue drains on nodes that cannot see the project, though one is killed midway" {
    [ -z "$(inside srun --chdir=/ --nodes=2 ls -A "$PWD")" ]
    drain_with_a_loss pull_the_plug
}

@test "a job of several tasks does the work once, whatever the environment says of srun's output" {
    start_two_turn_model && touch "$GO"
    add_two_turn_tasks os-1
    SLURM_NTASKS=2 SLURM_LABELIO=1 inside ov-run
    landed_once os-1
}

@test "waiting in Slurm's queue is not being stuck, and cancel ends a job that waits or runs" {
    has_waited() { [[ $(slurm squeue --states=PENDING --Format=PendingTime) -ge 6 ]]; }
    has_no_job() { [ -z "$(slurm squeue)" ]; }
    start_two_turn_model
    configure workers.idle_timeout_secs 3
    inside scontrol update PartitionName=all State=DOWN
    add_two_turn_tasks os-1
    in_background ov-run --watch
    wait_until has_waited
    contains "$(overseer status os-1)" 'waiting for a node (srun'
    holds "$(ov-queue show os-1)" '(.restarts // 0) == 0'
    overseer cancel os-1
    wait_until has_no_job

    configure workers.idle_timeout_secs 60
    inside scontrol update PartitionName=all State=UP
    add_two_turn_tasks os-2
    wait_until is_midway os-2
    overseer cancel os-2
    wait_until has_no_job
}
