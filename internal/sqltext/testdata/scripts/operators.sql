select 1, 2147483648, -2147483648, 9223372036854775807, -9223372036854775808, 9223372036854775808, 1.50, .5, 1e3, 1.5e-2;
select 7 / 2, -7 / 2, 7 % -3, 7.0 / 2, 1 / 3.0, 2 + 3 * 4, -2 * -3, - - 1, +4, 10 - 2 - 3, 2::float8 ^ 3 ^ 2, -2::float8 ^ 2;
select i2 + i2, i2 + i4, i4 * i8, i4 + f4, f4 + f4, f4 * f8, i4 + n, n + f4, n * n, n - free, n / i4, n % 2, i8 % i2, f4 + '1', '1' + i2 from kinds;
select -i2, -n, -f4, -iv, abs(i2), abs(n), abs(f4), mod(i4, 3), mod(n, 0.2) from kinds;
select i4 = 7.0, i4 < 7.5, i2 = 70000, n = 12.345, n > 12, n < 12.3451, n < 100000000000, f4 = 0.1, f4 = '0.1', f4 = -1.5, f8 = 2.5, free = 1.5, i8 > f4 from kinds;
select f4 in (0.1), f4 in (0.1, 0.2), i4 in (7, 7.5), i4 in (i2, n, f8, 7), i4 + 0 in (n, -7), i4 not in (1, null), i4 in ('7', '8'), c in ('ab ', 'x'), t in ('ab', 'x') from kinds;
select c = 'ab', c = 'ab  ', c = 'ab '::text, c = 'ab'::text, c = t, t = 'ab', c < 'ab!', c = 'abcdefgh', c::text || '|', c || '|', length(c), octet_length(c) from kinds;
select d = ts, d < tz, ts > '2000-01-01', d = '2024-02-29', tz >= '2024-01-01', d < timestamp '2024-02-29 00:00:01', iv > '1 day', y = '\x0102', b = 't' from kinds;
select b and null, b or null, not b, b is true, b is not true, b is false, b is not false, b is unknown, b is not unknown, b isnull, b notnull from kinds;
select not i4 = 7, not i4 is null, i4 = 7 is null, i4 + 1 is not null, true or false and false, not true and false, i4 > 0 is not true, i4 != 7 from kinds;
select i4 is distinct from 7, i4 is not distinct from null, null is distinct from null, null is null, 'a' is null, null = null, 'a' < 'B' from kinds;
select i4 between -7 and 0, i4 not between -7 and 0, i4 between symmetric 8 and 0, i4 not between symmetric 8 and 0, i4 between 1 and 8 and b, not i4 between 1 and 8, i4 between 1 + 1 and 3 + 4 from kinds;
select i4 + 1 in (8), not i4 in (7), i4 in (7) = true, i4 + 1 not in (8), t || 'x' like 'ab%', t like 'a' || '%' from kinds;
select (i2, i4) = (2, 7), (i2, i4) <> (2, 8), (i2, i4) < (2, 8), (k, i2, i4) >= (1, 2, 7), (i2, i4) is distinct from (null, null), (k, i4) in ((1, 7), (3, 0)), row(k) = row(1) from kinds;
select case when b then 1 else 2.5 end, case when b then 'x' end, case i4 when 7 then n when -7 then 0 end, case when b then i2 else f4 end, case when k = 9 then 1 / (k - k) else k end from kinds;
select coalesce(i2, i8), coalesce(n, 0), coalesce(t, c), coalesce(null, null), coalesce(d, ts), coalesce(n, '1.5'), greatest(i2, n, null), least(t, 'b') from kinds;
select nullif(i4, 7), nullif(i2, i8), nullif(i4, 7.0), nullif(n, 12.345), nullif(n, 0), nullif(t, 'ab '), nullif(f4, 0), nullif(d, ts), nullif(c, 'ab') from kinds;
select t like 'a%', t not like '_b_', t ilike 'AB%', t not ilike 'A\%%', c like 'ab', c like 'ab___', t like 'a!%b!_c\' escape '!', t like '%\' escape '', t like t escape '', t like 'a' escape null, t ~~ 'a%' from kinds;
select t ~ '^a.$', t ~* '^AB', t !~ 'b', t !~* 'B', c ~ 'b$' from kinds;
select t || i4, n || t, 'x' || b, d || '', y || y, y || '\x03', 'a' || 'b', 'a' || null from kinds;
select d + 1, 1 + d, d - i2, d - d, d - '2000-01-01', d + iv, iv + d, d - iv, ts + iv, tz - iv, ts - d, tz - ts, ts + '1 day', ts - '2000-01-01' from kinds;
select iv + iv, iv - '1 day', iv * 2, 1.5 * iv, iv / 4, iv * n from kinds;
select 'it''s', E'a\tb\x41\u00e9', $$x'y$$, $q$a$$b$q$, U&'\0061b', 'a'
  'b' /* a /* nested */ comment */ as "Odd ""name""";
with piece(p) as (values (''), ('%'), ('_'), ('!'), ('\'), ('0'), ('1')),
  pattern(p) as (select a.p || b.p || c.p || 'x' from piece a, piece b, piece c),
  subject(s) as (select a.p || b.p || 'x' from piece a, piece b)
select p, count(*) filter (where s like p escape '!'), count(*) filter (where s like p escape '%'),
  count(*) filter (where s like p escape '_'), count(*) filter (where s like p escape '0')
from pattern, subject group by p;
