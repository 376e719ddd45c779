# Word lists for cleaning ConceptNet's terms. Model-written. The first list is offensive by its nature.

obscene: >
  anal anus arse arsehole ass asshole bastard bitch blowjob bollocks boner boob booby bugger bullshit butthole chink
  clit clitoris cock coon crap crappy cum cunt damn dick dickhead dildo dyke erotic fag faggot fart fuck fucker genital
  genitalia goddamn gook horny jizz kike masturbate masturbation nigga nigger orgasm penis piss poo poop porn porno
  pornography prick pussy rape rapist retard retarded schlong scrotum semen sex sexual sexy shit shitty slut slutty spic
  testicle tits titty tranny turd twat vagina vulva wank wanker wetback whore

negations: >
  no not non none nor never neither nothing nobody nowhere cannot cant dont doesnt isnt arent wont without unable hardly
  barely scarcely

adverbs: >
  again ago almost alot already also always anyway anywhere away else enough even ever everywhere here however indeed
  instead just least less maybe more most much now often once only perhaps quite rather seldom so somehow sometime
  sometimes somewhat somewhere soon still then there thus together too twice very well yet fully truly
  daily down downhill inside off out outside overhead up

# These end like adverbs.
not_adverbs: >
  assembly beastly belly bodily bristly bubbly chilly costly crinkly crumbly cuddly curly deadly drizzly earthly elderly
  family friendly ghostly gravelly hilly homely likely lively lonely lovely manly motherly orderly pearly pebbly prickly
  scaly shapely sickly smelly sparkly spindly squiggly stately steely stubbly unfriendly wiggly wobbly woolly wooly
  wrinkly

# A term with one of these is a piece of a sentence.
function_words: >
  about all also an and another any are as at be because become been being both but by call called consider considered
  could did do does each either for from get go has have he her him his how i if in into is it its like many may me more most
  much my of on or other our own quite really several she should so some such than that the their them these they this
  those to too us very was we were what when which who whose with would you your

# Too vague to describe anything, when a term ends in one.
vague: >
  anything entity everything example feel form item kind lot name noun object one something sort
  stuff thing things type way word

# Praise and insults: they say what a contributor thought, not what a thing is like.
opinions: >
  amazing annoy annoying awesome awful bad beautiful beauty best better cool cruel deceptive dumb evil fanatic fantastic favorite
  favourite good great greedy homophobic horrible hypocrite ideal idiot ignorant inferior lovely nasty nice perfect pretty puny
  racist ridiculous selfish sexist silly stupid superior terrible ugly useless weird wonderful worst worthless wrong yummy

# The dictionary knows these, but in ConceptNet they are slips.
misspellings: >
  anima doe nosey wonderous

# A line's words count as one when looking for near-duplicates.
synonyms: |
  animal creature beast
  big large huge
  small little tiny
  fast quick speedy
  smart clever intelligent
  mammal mammalian
  leg legged
  wheel wheeled
  loyal faithful
  strong powerful
  social sociable
  color colour
  gray grey
  tire tyre
  two 2
  three 3
  four 4
  six 6
  eight 8
