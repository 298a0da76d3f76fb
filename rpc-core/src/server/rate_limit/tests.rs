use std::time::Duration;

use super::RateLimiter;
use crate::types::{Limit, Limits, MethodIndex};

const IDLE_TIMEOUT: Duration = Duration::from_secs(10);

fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// A limiter that allows 10 calls a second, and so 50 at once.
fn limiter() -> RateLimiter {
    RateLimiter::new(&Limits { calls_per_second: 10, ..Limits::default() }, Duration::ZERO)
}

/// Calls a method with `rate = 1` until it is refused, and returns how many calls passed.
fn calls_allowed(limiter: &mut RateLimiter, now: Duration) -> usize {
    limiter.refill(now);
    (0..1_000).take_while(|_| limiter.check_rate(MethodIndex::new(0), 1.0, now).is_ok()).count()
}

#[test]
fn calls_beyond_the_burst_are_refused_and_a_second_burst_disconnects() {
    let mut limiter = limiter();
    assert_eq!((0..100).filter(|_| limiter.count_call().is_ok()).count(), 50);
    assert_eq!(limiter.count_bytes(1), Ok(()));
    assert_eq!(limiter.count_call(), Err(Limit::CallsPerSecond));
    assert_eq!(limiter.count_bytes(1), Err(Limit::CallsPerSecond));
}

#[test]
fn silence_alone_earns_no_more_than_the_burst() {
    let mut limiter = limiter();
    assert_eq!(calls_allowed(&mut limiter, seconds(0)), 1);
    assert_eq!(calls_allowed(&mut limiter, seconds(60)), 1);
}

#[test]
fn downtime_is_credited_only_since_the_client_was_last_heard() {
    let mut limiter = limiter();
    calls_allowed(&mut limiter, seconds(100));
    limiter.credit_downtime(IDLE_TIMEOUT, IDLE_TIMEOUT, seconds(103));
    assert_eq!(calls_allowed(&mut limiter, seconds(103)), 3);
}

#[test]
fn a_method_that_was_never_called_is_credited_too() {
    let mut limiter = limiter();
    limiter.refill(seconds(100));
    limiter.credit_downtime(IDLE_TIMEOUT, IDLE_TIMEOUT, seconds(105));
    assert_eq!(calls_allowed(&mut limiter, seconds(105)), 1 + 5);
}

#[test]
fn two_resumes_in_a_row_credit_each_second_once() {
    let mut limiter = limiter();
    calls_allowed(&mut limiter, seconds(100));
    limiter.credit_downtime(IDLE_TIMEOUT, IDLE_TIMEOUT, seconds(105));
    limiter.credit_downtime(IDLE_TIMEOUT, IDLE_TIMEOUT, seconds(107));
    assert_eq!(calls_allowed(&mut limiter, seconds(107)), 7);
}

#[test]
fn a_report_is_free_only_for_a_call_that_was_sent() {
    let mut limiter = limiter();
    for _ in 0..200 {
        limiter.note_call_sent();
    }
    assert_eq!((0..300).filter(|_| limiter.count_report()).count(), 200 + 50);
}
