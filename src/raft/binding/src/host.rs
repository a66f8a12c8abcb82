//! What raft-rs asks of the C++ side: its log, and a way out for messages.

use protobuf::Message as _;
use raft::prelude::*;
use raft::{Error, GetEntriesContext, Result, StorageError};
use std::ffi::c_void;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Bytes {
    data: *const u8,
    size: usize,
}

impl Bytes {
    fn of(bytes: &[u8]) -> Self {
        Self { data: bytes.as_ptr(), size: bytes.len() }
    }

    pub unsafe fn as_slice<'a>(self) -> &'a [u8] {
        if self.size == 0 {
            &[]
        } else {
            unsafe { std::slice::from_raw_parts(self.data, self.size) }
        }
    }
}

#[repr(C)]
struct EntryView {
    index: u64,
    term: u64,
    changes_members: bool,
    data: Bytes,
}

#[repr(C)]
struct VoteView {
    term: u64,
    vote: u64,
    commit: u64,
}

#[repr(C)]
struct Ids {
    data: *const u64,
    size: usize,
}

#[repr(u8)]
enum Kind {
    Request,
    Canvass,
    Reply,
    NeedsSnapshot,
}

#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Host(*mut c_void);

// A `Host` comes only from `ebbkv_raft_new`, and outlives its group.
unsafe extern "C" {
    safe fn ebbkv_host_vote(host: Host) -> VoteView;
    safe fn ebbkv_host_members(host: Host, voters: bool) -> Ids;
    safe fn ebbkv_host_base(host: Host) -> u64;
    safe fn ebbkv_host_last(host: Host) -> u64;
    safe fn ebbkv_host_term(host: Host, index: u64) -> u64;
    safe fn ebbkv_host_entry(host: Host, index: u64, with_data: bool) -> EntryView;
    safe fn ebbkv_host_append(host: Host, entry: &EntryView);
    safe fn ebbkv_host_save(host: Host, vote: &VoteView);
    safe fn ebbkv_host_send(host: Host, to: u64, kind: Kind, message: Bytes);
    safe fn ebbkv_host_confirm(host: Host, id: u64, index: u64);
}

/// raft-rs parses the data of a change of members, so ours goes in the context.
pub fn entry_of(data: &[u8], changes_members: bool) -> Entry {
    let data = data.to_vec().into();
    if changes_members {
        Entry { entry_type: EntryType::EntryConfChange, context: data, ..Entry::default() }
    } else {
        Entry { data, ..Entry::default() }
    }
}

impl Host {
    pub fn send(self, messages: Vec<Message>) {
        use MessageType::*;
        for message in messages {
            let kind = match message.msg_type {
                MsgSnapshot => Kind::NeedsSnapshot,
                MsgRequestPreVote | MsgRequestVote => Kind::Canvass,
                MsgAppend | MsgHeartbeat | MsgTimeoutNow => Kind::Request,
                _ => Kind::Reply,
            };
            let bytes = message.write_to_bytes().expect("no field is required");
            ebbkv_host_send(self, message.to, kind, Bytes::of(&bytes));
        }
    }

    pub fn confirm(self, reads: Vec<ReadState>) {
        for read in reads {
            let id = read.request_ctx.try_into().expect("an id has eight bytes");
            ebbkv_host_confirm(self, u64::from_be_bytes(id), read.index);
        }
    }

    pub fn persist(self, entries: &[Entry], state: &HardState) {
        for entry in entries {
            let changes_members = entry.entry_type == EntryType::EntryConfChange;
            let data = Bytes::of(if changes_members { &entry.context } else { &entry.data });
            let view = EntryView { index: entry.index, term: entry.term, changes_members, data };
            ebbkv_host_append(self, &view);
        }
        ebbkv_host_save(
            self,
            &VoteView { term: state.term, vote: state.vote, commit: state.commit },
        );
    }

    fn members(self, voters: bool) -> Vec<u64> {
        let ids = ebbkv_host_members(self, voters);
        (0..ids.size).map(|i| unsafe { *ids.data.add(i) }).collect()
    }
}

impl Storage for Host {
    fn initial_state(&self) -> Result<RaftState> {
        let VoteView { term, vote, commit } = ebbkv_host_vote(*self);
        let hard_state = HardState { term, vote, commit, ..HardState::default() };
        Ok(RaftState::new(hard_state, (self.members(true), self.members(false)).into()))
    }

    fn entries(
        &self,
        low: u64,
        high: u64,
        max_size: impl Into<Option<u64>>,
        context: GetEntriesContext,
    ) -> Result<Vec<Entry>> {
        if low <= ebbkv_host_base(*self) {
            return Err(Error::Store(StorageError::Compacted));
        }
        // That is so just when they are to be sent. C++ reads for itself those that it applies.
        let with_data = context.can_async();
        let max_size = max_size.into().unwrap_or(u64::MAX);
        let mut entries = Vec::new();
        let mut size = 0;
        for index in low..high {
            let view = ebbkv_host_entry(*self, index, with_data);
            size += view.data.size as u64;
            if size > max_size && !entries.is_empty() {
                break;
            }
            let entry = entry_of(unsafe { view.data.as_slice() }, view.changes_members);
            entries.push(Entry { index, term: view.term, ..entry });
        }
        Ok(entries)
    }

    fn term(&self, index: u64) -> Result<u64> {
        if index < ebbkv_host_base(*self) {
            Err(Error::Store(StorageError::Compacted))
        } else if index > ebbkv_host_last(*self) {
            Err(Error::Store(StorageError::Unavailable))
        } else {
            Ok(ebbkv_host_term(*self, index))
        }
    }

    fn first_index(&self) -> Result<u64> {
        Ok(ebbkv_host_base(*self) + 1)
    }

    fn last_index(&self) -> Result<u64> {
        Ok(ebbkv_host_last(*self))
    }

    /// Only tells raft-rs where to go on from. The message that carries it is never sent.
    fn snapshot(&self, _request_index: u64, _to: u64) -> Result<Snapshot> {
        let mut snapshot = Snapshot::default();
        snapshot.mut_metadata().index = ebbkv_host_base(*self);
        snapshot.mut_metadata().term = self.term(ebbkv_host_base(*self))?;
        Ok(snapshot)
    }
}
