#pragma once

#include <cstddef>
#include <cstdint>

// The C functions between group.cc and the Rust in binding/. Both sides lay these structs out
// alike. Bytes and ids are borrowed: for the call, or from a result until the next call.
namespace ebbkv::raft::binding {

struct Node;  // Rust's.
struct Host;  // Ours.

struct Bytes {
  const char* data;
  size_t size;
};

struct Ids {
  const uint64_t* data;
  size_t size;
};

struct Settings {
  uint64_t id;
  uint64_t applied;
  size_t election_ticks;
  size_t heartbeat_ticks;
  uint64_t max_message_bytes;
  size_t max_messages_in_flight;
};

struct Status {
  uint64_t term;
  uint64_t leader;     // 0 if unknown.
  uint64_t appliable;  // The last index that is committed, and synced here.
  uint64_t last;
  bool leads;
  bool hands_over;  // A transfer is under way, so proposals are refused.
};

struct EntryView {
  uint64_t index;
  uint64_t term;
  bool changes_members;
  Bytes data;
};

struct VoteView {
  uint64_t term;
  uint64_t vote;
  uint64_t commit;
};

extern "C" {

// Rust's. Each does what the method of Group with its name does. A broken invariant aborts.
Node* ebbkv_raft_new(Host* host, const Settings* settings);
void ebbkv_raft_delete(Node* node);
void ebbkv_raft_tick(Node* node, size_t election_ticks);
void ebbkv_raft_step(Node* node, Bytes message);
void ebbkv_raft_campaign(Node* node);
bool ebbkv_raft_propose(Node* node, Bytes data, bool changes_members);
void ebbkv_raft_announce_commits(Node* node, bool at_once);
void ebbkv_raft_read_index(Node* node, uint64_t id);
void ebbkv_raft_transfer(Node* node, uint64_t to);
void ebbkv_raft_set_role(Node* node, uint64_t peer, uint8_t role);
void ebbkv_raft_applied(Node* node, uint64_t index);
void ebbkv_raft_report_snapshot(Node* node, uint64_t peer, uint64_t installed);
Status ebbkv_raft_status(const Node* node);
uint64_t ebbkv_raft_matched(const Node* node, uint64_t peer);
bool ebbkv_raft_begin_round(Node* node);
void ebbkv_raft_end_round(Node* node);

// Ours, which Rust calls from within those.
VoteView ebbkv_host_vote(Host* host);
Ids ebbkv_host_members(Host* host, bool voters);
uint64_t ebbkv_host_base(Host* host);
uint64_t ebbkv_host_last(Host* host);
uint64_t ebbkv_host_term(Host* host, uint64_t index);
EntryView ebbkv_host_entry(Host* host, uint64_t index, bool with_data);
void ebbkv_host_append(Host* host, const EntryView* entry);
void ebbkv_host_save(Host* host, const VoteView* vote);
void ebbkv_host_send(Host* host, uint64_t to, uint8_t kind, Bytes message);
void ebbkv_host_confirm(Host* host, uint64_t id, uint64_t index);
}

}  // namespace ebbkv::raft::binding
