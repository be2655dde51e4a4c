//! A plan's two charts: cost against time, and time as the data grows.

use plotters::style::text_anchor::HPos;

use super::axis::Axis;
use super::canvas::{Area, Canvas};
use super::plot::{LINE, Plot};
use super::theme::{BLUE, GREEN, LABEL, MUTED, ORANGE, VERMILION};
use crate::analysis::capacity::{Choice, Event, Freedom};
use crate::report::PlanReport;
use crate::report::capacity::{freedom_name, machines};
use crate::report::text::executors_of;
use crate::units::{Seconds, three_digits};

/// Choices that cost this many times the dearest answer are left out.
const DEAREST: f64 = 3.0;

pub(super) fn frontier(report: &PlanReport) -> Option<Canvas> {
    let plan = report.plan;
    let best = &plan.answers.first()?.choice;
    let mut answers: Vec<_> = plan.answers.iter().rev().collect();
    answers.dedup_by(|freer, kept| freer.frontier == kept.frontier);
    let today = plan.today.figures.as_ref().ok().zip(plan.today.cost);
    let today = today.map(|(run, cost)| (run.wall_at(plan.goal.percentile).0, cost));
    let dearest = DEAREST * plan.answers.iter().map(|answer| answer.choice.cost).fold(0.0, f64::max);
    let is_shown = |choice: &&Choice| choice.cost <= dearest;
    let shown = answers.iter().flat_map(|answer| &answer.frontier).filter(is_shown);
    let points: Vec<_> = shown.map(|choice| (choice.time.0, choice.cost)).chain(today).collect();
    let times = || points.iter().map(|point| point.0).chain(plan.goal.deadline.map(|deadline| deadline.0));
    let costs = || points.iter().map(|point| point.1).chain(plan.goal.budget);

    let colour = |freedom: Freedom| [BLUE, GREEN, ORANGE][freedom as usize];
    let key: Vec<_> =
        answers.iter().rev().map(|answer| (freedom_name(answer.freedom), colour(answer.freedom))).collect();
    let title =
        format!("{} on {}: {} for {}", best.strategy, machines(&best.cluster), best.time, report.money(best.cost));
    let subtitle = format!("{}: the cheapest choice for each time{}", plan.name, report.prices());
    let mut canvas = Canvas::new(&title, &subtitle);
    let caption = format!("time that {} stay within", report.share_of_runs());
    let (x, across) = Axis::times(Seconds(times().reduce(f64::min)?), Seconds(times().reduce(f64::max)?), &caption);
    let money = |amount: f64| report.money(amount);
    let (y, up) = Axis::amounts(costs().reduce(f64::min)?, costs().reduce(f64::max)?, "cost of a run", money);
    let mut plot = Plot::new(&mut canvas, &key, (x, &across), (y, &up));
    if let Some(deadline) = plan.goal.deadline {
        let x = plot.x.x(deadline.0, plot.area);
        let ends = [(x, plot.area.bottom), (x, plot.area.top)];
        rule(&mut canvas, &mut plot, ends, &format!("deadline {deadline}"));
    }
    if let Some(budget) = plan.goal.budget {
        level(&mut canvas, &mut plot, budget, &format!("budget {}", money(budget)));
    }
    for answer in &answers {
        let choices: Vec<_> = answer.frontier.iter().filter(is_shown).collect();
        let pixels: Vec<_> = choices.iter().map(|choice| plot.place((choice.time.0, choice.cost))).collect();
        canvas.line(&pixels, LINE, colour(answer.freedom));
        plot.keep_clear(&pixels);
        for (choice, pixel) in choices.into_iter().zip(pixels) {
            canvas.dot(pixel, 5, colour(answer.freedom));
            canvas.tip(Area::around(pixel, 0.0, 0.0), tip(report, choice));
        }
    }
    let mut marked = Vec::new();
    for answer in plan.answers.iter().filter(|answer| answer.freedom == Freedom::Anything || answer.choice != *best) {
        let (choice, at) = (&answer.choice, plot.place((answer.choice.time.0, answer.choice.cost)));
        if !marked.contains(&at) {
            let drawn = answers.iter().find(|drawn| drawn.frontier == answer.frontier).unwrap_or(&answer);
            let text = format!("{}, {}", machines(&choice.cluster), money(choice.cost));
            plot.mark(&mut canvas, at, colour(drawn.freedom), &text);
            marked.push(at);
        }
    }
    if let Some(today) = today {
        let at = plot.place(today);
        plot.mark(&mut canvas, at, MUTED, &format!("today, {}", money(today.1)));
    }
    Some(canvas)
}

pub(super) fn growth(report: &PlanReport) -> Option<Canvas> {
    let (plan, growth) = (report.plan, report.plan.growth.as_ref()?);
    let curve: Vec<_> = growth.curve.iter().map_while(|&(scale, time)| Some((scale, time?.0))).collect();
    let (&(furthest, _), choice) =
        (growth.curve.last().filter(|_| growth.curve.len() > 1)?, &plan.answers.first()?.choice);
    let missed = growth.limits.iter().find(|limit| limit.event == Event::MissesDeadline).map(|limit| limit.scale);
    let title = match (missed, curve.last()?) {
        (Some(Some(scale)), _) if scale > 1.0 => format!("The deadline is missed at {}", report.grown(scale)),
        (Some(None), _) => format!("The deadline still holds at {}", report.grown(furthest)),
        (_, &(scale, time)) => format!("The job takes {} at {}", Seconds(time), report.grown(scale)),
    };
    let subtitle = format!("{}: {} on {}, as the data grows", plan.name, choice.strategy, machines(&choice.cluster));
    let mut canvas = Canvas::new(&title, &subtitle);
    let times = || curve.iter().map(|point| point.1).chain(plan.goal.deadline.map(|deadline| deadline.0));
    let x = Axis::ticked(
        1.0,
        furthest,
        false,
        growth.curve.iter().map(|&(scale, _)| (scale, format!("{}×", three_digits(scale)))),
    );
    let y = Axis::time(Seconds(1.05 * times().reduce(f64::max)?));
    let up = format!("time that {} stay within", report.share_of_runs());
    let mut plot = Plot::new(&mut canvas, &[], (x, "data, as a multiple of what is planned for"), (y, &up));
    if let Some(deadline) = plan.goal.deadline {
        level(&mut canvas, &mut plot, deadline.0, &format!("deadline {deadline}"));
    }
    let pixels: Vec<_> = curve.iter().map(|&point| plot.place(point)).collect();
    canvas.line(&pixels, LINE, BLUE);
    plot.keep_clear(&pixels);
    for (&(scale, time), &pixel) in curve.iter().zip(&pixels) {
        canvas.dot(pixel, 6, BLUE);
        canvas.tip(Area::around(pixel, 0.0, 0.0), format!("{}\n{}", Seconds(time), report.grown(scale)));
    }
    for limit in growth.limits.iter().filter(|limit| limit.event != Event::LosesBroadcast) {
        let Some(scale) = limit.scale.filter(|&scale| scale > 1.0) else { continue };
        let x = plot.x.x(scale, plot.area);
        let on_line =
            |pair: &[(f64, f64)]| pair[0].1 + (pair[1].1 - pair[0].1) * (x - pair[0].0) / (pair[1].0 - pair[0].0);
        let y = pixels.windows(2).find(|pair| x <= pair[1].0).map_or(pixels[pixels.len() - 1].1, on_line);
        let what = ["too late", "spills", "", "fails", "cache too small"][limit.event as usize];
        plot.mark(&mut canvas, (x, y), VERMILION, &format!("{what} from {}×", three_digits(scale)));
    }
    Some(canvas)
}

fn tip(report: &PlanReport, choice: &Choice) -> String {
    let (cluster, cost) = (&choice.cluster, report.money(choice.cost));
    let executors = executors_of(cluster.executors, cluster.cores, cluster.memory);
    format!(
        "{} for {cost}\n{} on {}\n{executors}\n{}",
        choice.time,
        choice.strategy,
        machines(cluster),
        choice.parameters
    )
}

fn level(canvas: &mut Canvas, plot: &mut Plot, amount: f64, name: &str) {
    let y = plot.y.y(amount, plot.area);
    let ends = [(plot.area.left, y), (plot.area.right, y)];
    rule(canvas, plot, ends, name);
}

/// A limit's line, named at its second end.
fn rule(canvas: &mut Canvas, plot: &mut Plot, ends: [(f64, f64); 2], name: &str) {
    let (pen, (x, y)) = (LABEL.coloured(VERMILION), ends[1]);
    let half = pen.width(name) / 2.0;
    canvas.line(&ends, 2.0, VERMILION);
    canvas.text(name, (x.clamp(plot.area.left + half + 70.0, plot.area.right - half), y - 18.0), HPos::Center, pen);
    plot.keep_clear(&ends);
}
