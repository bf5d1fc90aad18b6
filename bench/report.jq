# Turns the runs into rows, and the rows into a Markdown table or an SVG chart.

def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;

def three_digits:
    if . == 0 then "0"
    else (2 - (fabs | log10 | floor)) as $places
        | if $places <= 0 then round else pow(10; $places) as $scale | (. * $scale | round) / $scale end
        | tostring
    end;

# A target is the most that the ratio may be.
def measures: [
    ({"3.5": [1 / 10, 0.7, 0.45, 1 / 8], "3.4": [1 / 6, 1.2, 0.7, 1 / 10]} | to_entries[] |
     {title: "15,000 pods on etcd \(.key), beside kube-controller-manager", part: "large-\(.key)", rows: [
        ["CPU from start to converged", "startCpuS", "s", .value[0]],
        ["The API server's CPU meanwhile", "serverCpuS", "s", .value[1]],
        ["Wall time to converged", "startWallS", "s", .value[2]],
        ["CPU for one readiness change", "changeCpuMs", "ms", 1 / 10],
        ["Peak resident memory", "peakMiB", "MiB", .value[3]],
        ["Pod write to slice event, p50", "p50Ms", "ms", 1],
        ["Pod write to slice event, p99", "p99Ms", "ms", 1]]}),
    {title: "15,000 pods on etcd 3.5, beside the controller as shipped", part: "large-3.5", peer: "shipped", rows: [
        ["CPU from start to converged", "startCpuS", "s", null],
        ["Wall time to converged", "startWallS", "s", null]]},
    {title: "One Service of 5,000 pods, on etcd 3.5", part: "one-service-3.5", rows: [
        ["Pod write to slice event, p50", "p50Ms", "ms", 1 / 5],
        ["CPU for one readiness change", "changeCpuMs", "ms", 1 / 50]]},
    (("3.5", "3.4") | {title: "2,000 pods, on etcd \(.)", part: "small-\(.)", rows: [
        ["CPU from start to converged", "startCpuS", "s", 1 / 4],
        ["CPU for one readiness change", "changeCpuMs", "ms", 1 / 8],
        ["Peak resident memory", "peakMiB", "MiB", 1 / 4]]}),
    ({pods: "15,000 pods", published: "15,000 pods, their slices and Endpoints"} | to_entries[] |
     {title: "100 checked Services among \(.value), beside no pods", part: "targets", ours: .key, peer: "none", rows: [
        ["CPU for the first 10 s", "cpuS", "s", 1.1],
        ["Peak resident memory", "peakMiB", "MiB", 1.1]]}),
    ({tcp: 1, http: 1} | to_entries[] |
     {title: "10,000 \(.key | ascii_upcase) checks every 2 s, beside HAProxy", part: "probes-\(.key)", rows: [
        ["CPU for one check", "checkUs", "µs", .value],
        ["Peak resident memory", "peakMiB", "MiB", 1 / 3],
        ["Checks a second", "checksASecond", "", null]]}),
    ({slices: "ep-compute slices", public: "ep-compute public-endpoints", replay: "replay", why: "why"}
     | to_entries[] |
     {title: "\(.value): 150,000 pods, beside a tenth", part: "scale-\(.key)", ours: "full", peer: "tenth", rows: [
        ["CPU", "cpuS", "s", 12],
        ["Peak resident memory", "peakMiB", "MiB", 12]]}),
    {title: "5,000 Services in a namespace, beside 5", part: "namespace", ours: "many", peer: "few", rows: [
        ["CPU for one pod event", "eventUs", "µs", 2]]},
    ({lender: "A Service of 3,000 pods that ten others borrow", node: "A Node that nobody selects, among 5,000"} | to_entries[] |
     {title: "\(.value), beside a tenth", part: "change-\(.key)", ours: "full", peer: "tenth", rows: [
        ["CPU for one change", "eventUs", "µs", 2]]}),
    {title: "A scan by why of 10,000 Services, beside 1,000", part: "why", ours: "10000", peer: "1000", rows: [
        ["CPU", "seconds", "s", 12]]},
    ({routes: "A scan", diff: "A --diff"} | to_entries[] |
     {title: "\(.value) by why of 10,000 routes with 1,000 policies, beside a tenth", part: "why-\(.key)", ours: "10000", peer: "1000", rows: [
        ["CPU", "seconds", "s", 12]]}),
    ({admin: "an administrator", guest: "a namespace's viewer"} | to_entries[] |
     {title: "A question by \(.value) among 1,000 pods, beside kubectl get", part: "why-\(.key)", rows: [
        ["Wall time of why", "seconds", "s", 1.5]]}),
    {title: "500 set-based selectors in a namespace, beside 50", part: "selectors", ours: "many", peer: "few", rows: [
        ["CPU for one pod event", "eventUs", "µs", 2]]}
];

def sections:
    . as $runs
    | def figures($part; $who; $key): [$runs[] | select(.part == $part and .who == $who)[$key]];
    measures | map(. as $m | select(figures(.part; .peer // "peer"; "part") != []) | .rows |= map(
        figures($m.part; $m.ours // "ours"; .[1]) as $ours
        | figures($m.part; $m.peer // "peer"; .[1]) as $peer
        | {name: .[0], unit: .[2], target: .[3], ours: ($ours | median), peer: ($peer | median)}
        | .ratio = .ours / .peer
        | .missed = (.target != null and .ratio > .target)));

def figures: "| \(.name) | \(.ours | three_digits) \(.unit) | \(.peer | three_digits) \(.unit) | \(.ratio | three_digits) |";

# For the manual.
def table:
    "| Measure | endpipe | Beside | Ratio |", "|---|--:|--:|--:|",
    (sections[] | "| **\(.title)** | | | |", (.rows[] | figures));

# For whoever works on the cost.
def targets:
    "| Measure | endpipe | Beside | Ratio | Target | |", "|---|--:|--:|--:|--:|---|",
    (sections[] | "| **\(.title)** | | | | | |",
        (.rows[] | figures
            + if .target then " \(.target | three_digits) | \(if .missed then "**missed**" else "met" end) |"
              else " | |" end)),
    (map(select(.part == "scale-slices" and .who == "full").peakMiB) | select(. != []) | median
        | "", "`ep-compute slices` must stay under 150 MiB at 150,000 pods: it takes \(. * 10 | round / 10), "
            + if . < 150 then "so that is met." else "so that is **missed**." end),
    (map(select(.part | startswith("budget-"))) | select(. != []) | max_by(.peakMiB)
        | "", "With the budget full, the stages after `k8s-watch` must stay under 400 MiB: at worst (\(.part)) they take "
            + "\(.peakMiB | round), " + if .peakMiB < 400 then "so that is met." else "so that is **missed**." end),
    (map(select(.part == "scale-why" and .who == "full").peakMiB) | select(. != []) | median
        | "", "`why` must stay under 64 MiB in a recording of 150,000 pods: it takes \(. * 10 | round / 10), "
            + if . < 64 then "so that is met." else "so that is **missed**." end),
    (map(select(.who == "ours").falseVerdicts // empty) | select(. != [])
        | "", "False verdicts from ep-health in all \(length) runs: \(add).");

# A bar for each ratio to a peer, on one scale.
def chart:
    [sections[] | select(.ours == null and .peer == null) | {title}, (.rows[] | select(.target))] as $lines
    | def x: 290 + 260 * ([., 1.6] | min) | round;
    ($lines | length * 22 + 50) as $height
    | "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 780 \($height)' font-family='sans-serif' font-size='13'>",
      "<rect width='780' height='\($height)' fill='white'/>",
      "<text x='290' y='18' fill='#555'>endpipe as a share of its peer</text>",
      "<path d='M\(1 | x) 28V\($height - 20)' stroke='#999' stroke-dasharray='3'/>",
      "<text x='\(1 | x)' y='\($height - 6)' text-anchor='middle' fill='#555'>the peer</text>",
      ($lines | to_entries[] | (.key * 22 + 42) as $y | .value
       | if .title then "<text x='8' y='\($y)' font-weight='bold'>\(.title)</text>"
         else "<text x='20' y='\($y)'>\(.name)</text>",
              "<path d='M290 \($y - 4)H\(.ratio | x)' stroke-width='13' stroke='#2b7bba'/>",
              "<text x='\(.ratio | x + 8)' y='\($y)'>\(.ratio | three_digits)</text>"
         end),
      "</svg>";

if $form == "chart" then chart elif $form == "targets" then targets else table end
