//! A lead agent.
