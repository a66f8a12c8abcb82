//! raft-rs behind the C functions of `../binding.h`, which states their contracts.

#![allow(clippy::missing_safety_doc)]

mod host;

use host::{Bytes, Host};
use protobuf::Message as _;
use raft::prelude::*;
use raft::{SnapshotStatus, StateRole};

pub struct Group {
    node: RawNode<Host>,
    /// Between `begin_round` and `end_round`.
    ready: Option<Ready>,
    /// The peers whose answer to a heartbeat has earned them more entries in this tick.
    prompted: Vec<u64>,
}

impl Group {
    /// raft-rs sends entries for each answer to a heartbeat, whatever is on its way already. Reads
    /// make thousands of heartbeats, which a peer that was held up answers all at once. An answer
    /// that a read still waits for is never surplus.
    fn is_surplus(&mut self, message: &Message) -> bool {
        let raft = &self.node.raft;
        if message.msg_type != MessageType::MsgHeartbeatResponse
            || !raft.prs().get(message.from).is_some_and(Progress::is_paused)
            || raft.read_only.pending_read_index.contains_key(&message.context[..])
        {
            return false;
        }
        let is_repeat = self.prompted.contains(&message.from);
        if !is_repeat {
            self.prompted.push(message.from);
        }
        is_repeat
    }
}

#[repr(C)]
pub struct Settings {
    id: u64,
    applied: u64,
    election_ticks: usize,
    heartbeat_ticks: usize,
    max_message_bytes: u64,
    max_messages_in_flight: usize,
}

#[repr(C)]
pub struct Status {
    term: u64,
    leader: u64,
    appliable: u64,
    last: u64,
    leads: bool,
    hands_over: bool,
}

#[unsafe(no_mangle)]
pub extern "C" fn ebbkv_raft_new(host: Host, settings: &Settings) -> Box<Group> {
    let config = Config {
        id: settings.id,
        applied: settings.applied,
        election_tick: settings.election_ticks,
        heartbeat_tick: settings.heartbeat_ticks,
        max_size_per_msg: settings.max_message_bytes,
        max_inflight_msgs: settings.max_messages_in_flight,
        check_quorum: true,
        pre_vote: true,
        ..Config::default()
    };
    let logger = slog::Logger::root(slog::Discard, slog::o!());
    let node = RawNode::new(&config, host, &logger).expect("settings and members are valid");
    Box::new(Group { node, ready: None, prompted: Vec::new() })
}

#[unsafe(no_mangle)]
pub extern "C" fn ebbkv_raft_delete(_: Box<Group>) {}

#[unsafe(no_mangle)]
pub extern "C" fn ebbkv_raft_tick(group: &mut Group, election_ticks: usize) {
    group.node.raft.set_randomized_election_timeout(election_ticks);
    group.prompted.clear();
    group.node.tick();
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ebbkv_raft_step(group: &mut Group, message: Bytes) {
    if let Ok(message) = Message::parse_from_bytes(unsafe { message.as_slice() })
        && !group.is_surplus(&message)
    {
        // It refuses replies from those who are no longer members, and these may be lost.
        let _ = group.node.step(message);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn ebbkv_raft_campaign(group: &mut Group) {
    group.node.campaign().expect("a campaign is always taken");
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ebbkv_raft_propose(group: &mut Group, data: Bytes, members: bool) -> bool {
    let mut message = Message { from: group.node.raft.id, ..Message::default() };
    message.set_msg_type(MessageType::MsgPropose);
    message.entries.push(host::entry_of(unsafe { data.as_slice() }, members));
    // A follower would forward it.
    group.node.raft.state == StateRole::Leader && group.node.raft.step(message).is_ok()
}

#[unsafe(no_mangle)]
pub extern "C" fn ebbkv_raft_announce_commits(group: &mut Group, at_once: bool) {
    group.node.skip_bcast_commit(!at_once);
}

#[unsafe(no_mangle)]
pub extern "C" fn ebbkv_raft_read_index(group: &mut Group, id: u64) {
    group.node.read_index(id.to_be_bytes().to_vec());
}

#[unsafe(no_mangle)]
pub extern "C" fn ebbkv_raft_transfer(group: &mut Group, to: u64) {
    group.node.transfer_leader(to);
}

#[unsafe(no_mangle)]
pub extern "C" fn ebbkv_raft_set_role(group: &mut Group, peer: u64, role: u8) {
    let mut change = ConfChange { node_id: peer, ..ConfChange::default() };
    let types =
        [ConfChangeType::RemoveNode, ConfChangeType::AddLearnerNode, ConfChangeType::AddNode];
    change.set_change_type(types[usize::from(role)]);
    group.node.apply_conf_change(&change).expect("a voter remains");
    // raft-rs would let it lead on, and confirm reads unasked if one other voter is left.
    let raft = &mut group.node.raft;
    if raft.state == StateRole::Leader && !raft.promotable() {
        raft.become_follower(raft.term, raft::INVALID_ID);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn ebbkv_raft_applied(group: &mut Group, index: u64) {
    group.node.advance_apply_to(index);
}

#[unsafe(no_mangle)]
pub extern "C" fn ebbkv_raft_report_snapshot(group: &mut Group, peer: u64, index: u64) {
    // raft-rs would go on from where the log began when it asked, which may be cut off by now.
    if let Some(progress) = group.node.raft.mut_prs().get_mut(peer).filter(|_| index > 0) {
        match progress.state {
            raft::ProgressState::Snapshot => progress.pending_snapshot = index,
            raft::ProgressState::Probe => progress.next_idx = progress.next_idx.max(index + 1),
            raft::ProgressState::Replicate => {}
        }
    }
    let status = if index > 0 { SnapshotStatus::Finish } else { SnapshotStatus::Failure };
    group.node.report_snapshot(peer, status);
}

#[unsafe(no_mangle)]
pub extern "C" fn ebbkv_raft_status(group: &Group) -> Status {
    let raft = &group.node.raft;
    Status {
        term: raft.term,
        leader: raft.leader_id,
        appliable: raft.raft_log.committed.min(raft.raft_log.persisted),
        last: raft.raft_log.last_index(),
        leads: raft.state == StateRole::Leader,
        hands_over: raft.lead_transferee.is_some(),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn ebbkv_raft_matched(group: &Group, peer: u64) -> u64 {
    group.node.raft.prs().get(peer).map_or(0, |progress| progress.matched)
}

#[unsafe(no_mangle)]
pub extern "C" fn ebbkv_raft_begin_round(group: &mut Group) -> bool {
    if !group.node.has_ready() {
        return false;
    }
    let host = *group.node.store();
    let mut ready = group.node.ready();
    assert!(ready.snapshot().is_empty(), "snapshots do not pass through raft-rs");
    host.send(ready.take_messages());
    host.confirm(ready.take_read_states());
    if ready.must_sync() {
        host.persist(ready.entries(), &group.node.raft.hard_state());
    }
    group.ready = Some(ready);
    true
}

#[unsafe(no_mangle)]
pub extern "C" fn ebbkv_raft_end_round(group: &mut Group) {
    let host = *group.node.store();
    let mut ready = group.ready.take().expect("a round has begun");
    host.send(ready.take_persisted_messages());
    host.send(group.node.advance_append(ready).take_messages());
}
