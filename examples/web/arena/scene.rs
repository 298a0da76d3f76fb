//! Draws the arena on a square canvas.

use std::{f64::consts::TAU, time::Duration};

use arena_rules::{Fighter, Fired, HALF_SIZE, Point, Rocket, WALLS};
use farcall::{Inbox, prelude::*};
use web_sys::CanvasRenderingContext2d;

/// The canvas shows this many metres to each side of the middle.
const REACH: f32 = HALF_SIZE + 0.5;
const TRACER_TIME: Duration = Duration::from_millis(120);

/// Converts shares of the canvas to metres.
pub(crate) fn to_world(share: Point) -> Point {
    share.map(|axis| (2.0 * axis - 1.0) * REACH)
}

struct Tracer {
    from: Point,
    to: Point,
    until: Duration,
}

pub(crate) struct Scene {
    canvas: CanvasRenderingContext2d,
    /// Pixels for each metre.
    scale: f64,
    shots: Inbox<Fired>,
    tracers: Vec<Tracer>,
}

impl Scene {
    pub(crate) fn new(client: &mut Client, canvas: CanvasRenderingContext2d) -> Self {
        let pixels = canvas.canvas().map_or(0, |element| element.width());
        Self { canvas, scale: f64::from(pixels) / f64::from(2.0 * REACH), shots: client.inbox(), tracers: Vec::new() }
    }

    pub(crate) fn draw(&mut self, client: &Client) {
        let place = |id| client.interpolated(id, |fighter: &Fighter| &fighter.position);
        let now = client.local_time();
        self.tracers.retain(|tracer| tracer.until > now);
        self.tracers.extend(self.shots.drain().filter_map(|shot| {
            Some(Tracer { from: place(shot.target)?, to: shot.event.end, until: now + TRACER_TIME })
        }));

        self.rectangle([-REACH; 2], [REACH; 2], "#171c26");
        for wall in WALLS {
            self.rectangle(wall.min, wall.max, "#46536b");
        }
        for tracer in &self.tracers {
            self.line(tracer.from, tracer.to, 0.08, "#ffe9a8");
        }
        for id in client.ids::<Fighter>() {
            self.fighter(client, id);
        }
        for (id, rocket) in client.iter::<Rocket>() {
            let at = client.interpolated(id, |rocket| &rocket.position).unwrap_or(rocket.position);
            let (radius, color) =
                if rocket.has_exploded { (Rocket::BLAST_RADIUS, "#ff8a3d66") } else { (0.2, "#ff8a3d") };
            self.circle(at, radius, color);
        }
    }

    fn fighter(&self, client: &Client, id: Id<Fighter>) -> Option<()> {
        let fighter = client.get(id)?;
        let [x, y] = client.interpolated(id, |fighter| &fighter.position)?;
        let (sin, cos) = client.interpolated(id, |fighter| &fighter.facing)?.0.sin_cos();
        let color = match (fighter.is_alive(), client.mine() == Some(id)) {
            (false, _) => "#555c68",
            (true, true) => "#5ec8ff",
            (true, false) => "#ff6b6b",
        };
        self.circle([x, y], Fighter::RADIUS, color);
        self.line([x, y], [x + 0.9 * cos, y + 0.9 * sin], 0.2, color);
        self.rectangle([x - 0.6, y - 0.95], [x - 0.6 + 1.2 * fighter.health as f32 / 100.0, y - 0.8], "#7ee081");
        let [left, top] = self.to_pixels([x, y - 1.15]);
        self.canvas.set_font(&format!("{}px sans-serif", (0.65 * self.scale) as u32));
        self.canvas.set_text_align("center");
        self.canvas.set_fill_style_str("#dde3ee");
        self.canvas.fill_text_with_max_width(&fighter.name, left, top, 8.0 * self.scale).ok()
    }

    fn to_pixels(&self, point: Point) -> [f64; 2] {
        point.map(|axis| f64::from(axis + REACH) * self.scale)
    }

    fn rectangle(&self, min: Point, max: Point, color: &str) {
        let ([left, top], [right, bottom]) = (self.to_pixels(min), self.to_pixels(max));
        self.canvas.set_fill_style_str(color);
        self.canvas.fill_rect(left, top, right - left, bottom - top);
    }

    fn circle(&self, center: Point, radius: f32, color: &str) {
        let [x, y] = self.to_pixels(center);
        self.canvas.set_fill_style_str(color);
        self.canvas.begin_path();
        let _ = self.canvas.arc(x, y, f64::from(radius) * self.scale, 0.0, TAU);
        self.canvas.fill();
    }

    fn line(&self, from: Point, to: Point, width: f64, color: &str) {
        let (from, to) = (self.to_pixels(from), self.to_pixels(to));
        self.canvas.set_stroke_style_str(color);
        self.canvas.set_line_width(width * self.scale);
        self.canvas.begin_path();
        self.canvas.move_to(from[0], from[1]);
        self.canvas.line_to(to[0], to[1]);
        self.canvas.stroke();
    }
}
