# The tables of bench/databases. The input has an array of runs for each incident.

def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;
def seconds: . / 100 | round / 10;
def spread(f): "\(median | f) (\(min | f)-\(max | f))";
def row: "| \(map(tostring) | join(" | ")) |";

def side($who): map(select(.who == $who)) | {
    outage: map(.outage_ms), pickup: map(.pickup_ms | numbers), lost: (map(.lost) | max),
    stranded: (map(.stranded) | add), sessions: (map(.sessions_left) | add)};

# Lost writes are those of the worst run. Four clients make 80 writes in one interval.
def misses: [
    (select(.ours.stranded + .ours.sessions > 0) | "clients"),
    (select(.ours.lost > .theirs.lost + 80) | "writes"),
    (((.ours.outage | median | seconds) - (.theirs.outage | median | seconds) - (if .title | test("leader dies") then 3 else 0 end))
        | (. * 10 | round / 10) | select(. > 0) | "outage, by \(.) s")];

def both(f): "\(.ours | f) / \(.theirs | f)";

map({title: .[0].part, ours: side("endpipe"), theirs: side("HAProxy")})
| "| Incident | Outage with endpipe, s | With HAProxy, s | Acknowledged writes lost, at worst | Clients left waiting, or on the wrong server | Sessions left there | Target missed |",
  "|---|--:|--:|--:|--:|--:|---|",
  (.[] | [.title, (.ours, .theirs | .outage | spread(seconds)), both(.lost), both(.stranded), both(.sessions), (misses | join("; "))] | row),
  "",
  "| From the new primary's first write to the pool's first | endpipe, ms | HAProxy, ms | Ratio; the target is 0.5 |",
  "|---|--:|--:|--:|",
  (.[] | select(.ours.pickup != [] and (.title | test("leader dies") | not))
      | [.title, (.ours, .theirs | .pickup | spread(round)), ((.ours.pickup | median) / (.theirs.pickup | median) * 100 | round / 100)] | row)
