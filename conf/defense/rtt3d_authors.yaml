# RTT3d with its authors' 74 languages, 17 of which are Indo-European, creoles or constructed
name: rtt3d_authors
_target_: paraguard.defenses.rtt.RoundTrip
hops: 3
distant: false # the list is taken as it is
pool: [
  co, la, gd, ku, ckb, tg, dv, doi, gom, mai, mr, sa, sd, si, ht, kri, eo,
  am, ar, ay, bm, eu, zh-CN, zh-TW, ee, gn, ha, haw, hmn, ig, ilo, id, ja, jv, kk, km, rw, ko, ky, lo, ln, lg,
  mg, ms, ml, mi, mni-Mtei, lus, mn, my, ny, om, sm, nso, st, sn, su, sw, tl, ta, tt, te, th, ti, ts, tr, tk,
  ak, ug, uz, vi, xh, yo, zu,
]
protect: false
