//! Draws the walls, the fighters, their shots and their rockets. One unit is a metre.

use arena_rules::{Fighter, Fired, HALF_SIZE, Rocket, WALLS};
use bevy::{camera::ScalingMode, prelude::*};
use farcall_bevy::prelude::*;

/// The rules' y points down, as on a canvas. So the camera is mirrored, and so is each text.
pub(crate) const TEXT_SCALE: Vec3 = Vec3::new(0.045, -0.045, 1.0);

const OWN: Color = Color::srgb(0.37, 0.78, 1.0);
const ENEMY: Color = Color::srgb(1.0, 0.42, 0.42);
const DEAD: Color = Color::srgb(0.33, 0.36, 0.41);
const FIRE: Color = Color::srgb(1.0, 0.54, 0.24);

#[derive(Component)]
struct Tracer {
    from: Vec2,
    to: Vec2,
    life: Timer,
}

pub(crate) fn plugin(app: &mut App) {
    app.insert_resource(ClearColor(Color::srgb(0.09, 0.11, 0.15)))
        .register_required_components::<Part<Fighter>, Sprite>()
        .register_required_components::<Part<Rocket>, Sprite>()
        .add_observer(add_tracer)
        .add_systems(Startup, build_map)
        .add_systems(Update, (name_fighters, paint_fighters, paint_rockets, draw_tracers))
        .add_systems(PostUpdate, draw_guns.after(FarcallSystems::DriveTransforms));
}

fn build_map(mut commands: Commands) {
    let side = 2.0 * HALF_SIZE + 1.0;
    let scaling_mode = ScalingMode::AutoMin { min_width: side, min_height: side };
    let projection = OrthographicProjection { scaling_mode, ..OrthographicProjection::default_2d() };
    commands.spawn((Camera2d, Projection::from(projection), Transform::from_scale(Vec3::new(1.0, -1.0, 1.0))));
    for wall in WALLS {
        let area = Rect::from_corners(wall.min.into(), wall.max.into());
        let sprite = Sprite::from_color(Color::srgb(0.27, 0.33, 0.42), area.size());
        commands.spawn((sprite, Transform::from_translation(area.center().extend(-1.0))));
    }
}

fn name_fighters(new: Query<(Entity, &Part<Fighter>), Added<Part<Fighter>>>, mut commands: Commands) {
    for (entity, fighter) in &new {
        let above = Transform::from_xyz(0.0, -1.4, 1.0).with_scale(TEXT_SCALE);
        commands.entity(entity).with_child((Text2d::new(&fighter.name), TextFont::from_font_size(16.0), above));
    }
}

fn paint_fighters(mut fighters: Query<(&Part<Fighter>, &mut Sprite, Has<Mine>)>) {
    for (fighter, mut sprite, is_mine) in &mut fighters {
        sprite.custom_size = Some(Vec2::splat(2.0 * Fighter::RADIUS));
        sprite.color = match (fighter.is_alive(), is_mine) {
            (false, _) => DEAD,
            (true, true) => OWN,
            (true, false) => ENEMY,
        };
    }
}

fn paint_rockets(mut rockets: Query<(&Part<Rocket>, &mut Sprite), Changed<Part<Rocket>>>) {
    for (rocket, mut sprite) in &mut rockets {
        let (reach, alpha) = if rocket.has_exploded { (Rocket::BLAST_RADIUS, 0.3) } else { (0.2, 1.0) };
        *sprite = Sprite::from_color(FIRE.with_alpha(alpha), Vec2::splat(2.0 * reach));
    }
}

fn draw_guns(client: Res<Client>, fighters: Query<(&ObjectId, &Part<Fighter>, &Transform)>, mut gizmos: Gizmos) {
    for (id, fighter, transform) in &fighters {
        let at = transform.translation.truncate();
        let facing = client.interpolated(id.cast(), |it: &Fighter| &it.facing).unwrap_or(fighter.facing);
        gizmos.ray_2d(at, Vec2::from_angle(facing.0), Color::WHITE);
        gizmos.ray_2d(at + Vec2::new(-0.6, -0.8), Vec2::X * 0.012 * fighter.health as f32, Color::srgb(0.5, 0.9, 0.5));
    }
}

fn add_tracer(shot: On<Received<Fired>>, shooters: Query<&Transform>, mut commands: Commands) {
    if let Ok(shooter) = shooters.get(shot.entity) {
        let life = Timer::from_seconds(0.15, TimerMode::Once);
        commands.spawn(Tracer { from: shooter.translation.truncate(), to: shot.end.into(), life });
    }
}

fn draw_tracers(
    time: Res<Time>,
    mut tracers: Query<(Entity, &mut Tracer)>,
    mut gizmos: Gizmos,
    mut commands: Commands,
) {
    for (entity, mut tracer) in &mut tracers {
        gizmos.line_2d(tracer.from, tracer.to, Color::srgb(1.0, 0.91, 0.66));
        if tracer.life.tick(time.delta()).is_finished() {
            commands.entity(entity).despawn();
        }
    }
}
