// Handoffs: blocks that one thread allocated and another freed.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const ledger = data.handoffs;

function draw(section) {
  const [bytes, blocks] = [column(ledger, "bytes"), column(ledger, "blocks")];
  const items = ledger.thread
    .map((owner, row) => ({ row, owner, freer: ledger.freer[row], value: bytes[row] }))
    .filter(
      ({ row, owner, freer }) => (blocks[row] || bytes[row]) && [owner, freer].some(isSelected),
    )
    .sort(bySize);
  const share = ({ value, freer }) =>
    bar([barPart(value, threadColour(freer), data.compared)], Math.abs(items[0].value));
  const columns = [
    { head: "Allocated by", className: "name", cell: ({ owner }) => threadName(owner) },
    { head: "Freed by", className: "name", cell: ({ freer }) => threadName(freer) },
    { className: "share wide", cell: share },
    { head: "Bytes", className: "number", cell: ({ value }) => figure(value, BYTES) },
    { head: "Blocks", className: "number", cell: ({ row }) => figure(blocks[row], BLOCKS) },
  ];
  section.fill(
    "",
    items.length
      ? table("handoffs", columns, items, { keyOf: ({ row }) => row, limit: 8 })
      : nothing("No thread freed another's block in the selection.", data.compared),
  );
}

addSection({
  id: "handoffs",
  title: "Who frees whose blocks",
  present: data.compared || ledger.thread.length > 0,
  draw,
});
